package io.jfabric.benchmarks.blocks;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServicePeer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A service with its default options. All client threads share one connection. */
final class ServiceStack implements Stack {
  private static final int FETCH = 1;

  private final Service service;

  ServiceStack(String transport) {
    boolean local = transport.endsWith(":shm");
    service =
        Service.start(
            Fabric.builder()
                .transport(transport)
                .device(local ? "" : "lo")
                .set(MessengerOptions.SHARED_MEMORY, local));
  }

  @Override
  public int serve() {
    Region content = service.allocate(Store.BYTES);
    content.putBytes(0, Store.content());
    service.onCall(
        FETCH,
        call -> {
          Slice request = call.payload();
          List<Slice> blocks = new ArrayList<>((int) request.length() / 8);
          for (int at = 0; at < request.length(); at += 8) {
            blocks.add(content.slice(request.getInt(at), request.getInt(at + 4)));
          }
          var unused = call.reply(blocks);
        });
    return service.listen("127.0.0.1:0").getPort();
  }

  @Override
  public Client connect(int port) {
    ServicePeer server = service.connect("127.0.0.1:" + port);
    return store -> {
      ByteBuffer request = store.nextRequest();
      try (Reply reply =
          server.call(FETCH, Store.bytesOf(request), Duration.ofSeconds(30)).join()) {
        List<Slice> blocks = reply.blocks();
        long bytes = 0;
        for (int index = 0; index < request.limit() / 8; index++) {
          Slice block = blocks.get(index);
          bytes +=
              store.verify(
                  request,
                  index,
                  block.length(),
                  (offset, target, length) -> block.getBytes(offset, target, 0, length));
        }
        return bytes;
      }
    };
  }
}
