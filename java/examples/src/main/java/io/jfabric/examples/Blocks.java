package io.jfabric.examples;

import io.jfabric.Access;
import io.jfabric.Slice;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServiceCall;
import io.jfabric.messaging.ServicePeer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * A block server and its client: {@code listen ADDRESS FILE}, then {@code connect ADDRESS OFFSET
 * LENGTH...}, which writes those ranges of the file to standard output.
 */
public final class Blocks {
  private static final int FETCH = 1;

  public static void main(String[] args) throws InterruptedException {
    boolean serves = args.length == 3 && args[0].equals("listen");
    if (!serves && (args.length < 4 || args.length % 2 != 0 || !args[0].equals("connect"))) {
      System.err.println("Usage: Blocks listen ADDRESS FILE | connect ADDRESS (OFFSET LENGTH)...");
      System.exit(2);
    }
    try (Service service = Service.start()) {
      if (serves) {
        Slice file = service.map(Path.of(args[2]), Access.READ);
        service.onCall(FETCH, call -> answer(call, file));
        System.out.println("Listening on port " + service.listen(args[1]).getPort());
        Thread.currentThread().join(); // The service has threads of its own.
      }
      long[] ranges = Stream.of(args).skip(2).mapToLong(Long::parseLong).toArray();
      try (Reply reply = fetch(service.connect(args[1]), ranges).join()) {
        reply.blocks().forEach(block -> System.out.writeBytes(block.toByteArray()));
        System.out.flush();
      }
    }
  }

  /** Asks for ranges, each an offset and a length. Any thread may call it. */
  public static CompletableFuture<Reply> fetch(ServicePeer server, long... ranges) {
    ByteBuffer request = ByteBuffer.allocate(8 * ranges.length).order(ByteOrder.LITTLE_ENDIAN);
    request.asLongBuffer().put(ranges);
    return server.call(FETCH, request.array(), Duration.ofSeconds(30));
  }

  private static void answer(ServiceCall call, Slice file) {
    Slice request = call.payload();
    List<Slice> blocks = new ArrayList<>();
    try {
      for (long at = 0; at < request.length(); at += 16) {
        blocks.add(file.slice(request.getLong(at), request.getLong(at + 8)));
      }
    } catch (IndexOutOfBoundsException beyond) {
      call.fail("Range " + blocks.size() + " is not in the file of " + file.length() + " bytes.");
      return;
    }
    var unused = call.reply(blocks); // Its future tells when the blocks may change.
  }
}
