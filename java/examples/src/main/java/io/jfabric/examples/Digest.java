package io.jfabric.examples;

import io.jfabric.Access;
import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A request over the messenger: {@code listen ADDRESS}, then {@code connect ADDRESS FILE}, which
 * sends the file as one message and prints the SHA-256 that the server computed.
 */
public final class Digest {
  private static final int DIGEST = 1;

  public static void main(String[] args) throws NoSuchAlgorithmException {
    try (Messenger messenger = Messenger.open()) {
      if (args.length == 2 && args[0].equals("listen")) {
        serve(messenger, args[1]);
      } else if (args.length == 3 && args[0].equals("connect")) {
        ask(messenger, args[1], Path.of(args[2]));
      } else {
        System.err.println("Usage: Digest listen ADDRESS | connect ADDRESS FILE");
        System.exit(2);
      }
    }
  }

  private static void serve(Messenger messenger, String address) throws NoSuchAlgorithmException {
    MessageDigest sha = MessageDigest.getInstance("SHA-256");
    messenger.onMessage(DIGEST, file -> file.reply(sha.digest(file.payload().toByteArray())));
    AtomicBoolean clientLeft = new AtomicBoolean();
    messenger.onPeer(client -> client.onLost(why -> clientLeft.set(true)));
    System.out.println("Listening on port " + messenger.listen(address).getPort());
    while (!clientLeft.get()) {
      messenger.waitForEvent(Duration.ofSeconds(1)); // Handlers and callbacks run in here.
    }
  }

  private static void ask(Messenger messenger, String address, Path path) {
    try (Region file = messenger.map(path, Access.READ);
        Region reply = messenger.allocate(32);
        Peer server = messenger.connect(address)) {
      server.request(DIGEST, file, reply, Duration.ofSeconds(30)).await();
      System.out.println(HexFormat.of().formatHex(reply.toByteArray()));
    }
  }
}
