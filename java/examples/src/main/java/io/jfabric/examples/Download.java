package io.jfabric.examples;

import io.jfabric.Access;
import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.ZeroCopy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A zero-copy get: {@code listen ADDRESS FILE}, then {@code connect ADDRESS COPY}. The server
 * grants its mapped file, and the client reads it straight into a buffer and saves that.
 */
public final class Download {
  private static final int ASK_FOR_GRANT = 1;

  public static void main(String[] args) throws IOException {
    if (args.length != 3 || !args[0].matches("listen|connect")) {
      System.err.println("Usage: Download listen ADDRESS FILE | connect ADDRESS COPY");
      System.exit(2);
    }
    try (Messenger messenger = Messenger.open()) {
      if (args[0].equals("listen")) {
        serve(messenger, args[1], Path.of(args[2]));
      } else {
        download(messenger, args[1], Path.of(args[2]));
      }
    }
  }

  private static void serve(Messenger messenger, String address, Path path) {
    try (Region file = messenger.map(path, Access.READ);
        Descriptor source = ZeroCopy.of(messenger).descriptor(file).create()) {
      messenger.onMessage(ASK_FOR_GRANT, ask -> ask.reply(source.grant(ask.sender(), Access.READ)));
      AtomicBoolean clientLeft = new AtomicBoolean();
      messenger.onPeer(client -> client.onLost(why -> clientLeft.set(true)));
      System.out.println("Listening on port " + messenger.listen(address).getPort());
      while (!clientLeft.get()) {
        messenger.waitForEvent(Duration.ofSeconds(1)); // A get from another host is served in here.
      }
    }
  }

  private static void download(Messenger messenger, String address, Path copy) throws IOException {
    ZeroCopy zeroCopy = ZeroCopy.of(messenger);
    try (Peer server = messenger.connect(address);
        Reply grant =
            server.call(ASK_FOR_GRANT, new byte[0], Duration.ofSeconds(30)).await().reply()) {
      RemoteDescriptor source = RemoteDescriptor.parse(grant.blocks().get(0).toByteArray());
      try (Region buffer = messenger.allocate(source.length());
          Descriptor destination = zeroCopy.descriptor(buffer).create()) {
        Transfer get = zeroCopy.get(destination, source).await();
        Files.write(copy, buffer.toByteArray());
        System.out.println("Got " + get.length() + " bytes by " + get.route());
      }
    }
  }
}
