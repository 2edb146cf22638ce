package io.jfabric.benchmarks.netty;

import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.flight.Action;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Result;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * An Arrow Flight server, or with a port its client: {@code TRANSPORT TEST SIZE [PORT]}. For each
 * count on its input, the client gets so many batches in one {@code doGet} ({@code flight-rate}),
 * or makes so many calls, and prints the mean time of one.
 */
public final class FlightCalls {
  private FlightCalls() {}

  /** Runs until its input ends. */
  public static void main(String[] arguments) throws Exception {
    Kit kit = Kit.of(arguments[0]);
    int size = Integer.parseInt(arguments[2]);
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, kit.loops());
    try (BufferAllocator memory = new RootAllocator()) {
      if (arguments.length == 3) {
        serve(kit, loop, memory, size);
        return;
      }
      ManagedChannel channel =
          NettyChannelBuilder.forAddress("127.0.0.1", Integer.parseInt(arguments[3]))
              .channelType(kit.client())
              .eventLoopGroup(loop)
              .maxInboundMessageSize(Integer.MAX_VALUE)
              .usePlaintext()
              .build();
      FlightClient client = FlightGrpcUtils.createFlightClient(memory, channel);
      try {
        boolean gets = arguments[1].equals("flight-rate");
        Counts.serve(count -> gets ? get(client, count, size) : call(client, count, size));
      } finally {
        client.close();
      }
    } finally {
      loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
    }
  }

  private static void serve(Kit kit, EventLoopGroup loop, BufferAllocator memory, int size)
      throws Exception {
    try (BigIntVector column = new BigIntVector("place", memory)) {
      for (int row = 0; row < size / Long.BYTES; row++) {
        column.setSafe(row, row);
      }
      column.setValueCount(size / Long.BYTES);
      FlightServer server =
          FlightServer.builder(
                  memory,
                  Location.forGrpcInsecure("127.0.0.1", 0),
                  new Producer(VectorSchemaRoot.of(column)))
              .transportHint("netty.channelType", kit.server())
              .transportHint("netty.bossEventLoopGroup", loop)
              .transportHint("netty.workerEventLoopGroup", loop)
              .build()
              .start();
      try {
        System.out.println("Listening on port " + server.getPort());
        Counts.serve(count -> 0);
      } finally {
        server.close();
      }
    }
  }

  @SuppressWarnings("try") // Flight's close may be interrupted.
  private static long get(FlightClient client, long count, int size) throws Exception {
    long start = System.nanoTime();
    long batches = 0;
    Ticket ticket = new Ticket(ByteBuffer.allocate(Long.BYTES).putLong(count).array());
    try (FlightStream stream = client.getStream(ticket)) {
      for (; stream.next(); batches++) {
        BigIntVector column = (BigIntVector) stream.getRoot().getVector(0);
        int last = size / Long.BYTES - 1;
        check(column.get(last) == last);
      }
    }
    check(batches == count);
    return System.nanoTime() - start;
  }

  private static long call(FlightClient client, long count, int size) {
    Action action = new Action("echo", new byte[size]);
    long start = System.nanoTime();
    for (long done = 0; done < count; done++) {
      Iterator<Result> results = client.doAction(action);
      check(Arrays.equals(results.next().getBody(), action.getBody()) && !results.hasNext());
    }
    return System.nanoTime() - start;
  }

  private static void check(boolean right) {
    if (!right) {
      throw new IllegalStateException("The server's answer is wrong.");
    }
  }

  private static final class Producer extends NoOpFlightProducer {
    private final VectorSchemaRoot batch;

    Producer(VectorSchemaRoot batch) {
      this.batch = batch;
    }

    /** Sends from gRPC's callback whenever the stream has room, so no thread polls for that. */
    @Override
    public void getStream(CallContext context, Ticket ticket, ServerStreamListener stream) {
      long[] left = {ByteBuffer.wrap(ticket.getBytes()).getLong()};
      stream.setUseZeroCopy(true);
      stream.setOnReadyHandler(
          () -> {
            while (left[0] > 0 && stream.isReady()) {
              stream.putNext();
              if (--left[0] == 0) {
                stream.completed();
              }
            }
          });
      stream.start(batch);
    }

    @Override
    public void doAction(CallContext context, Action action, StreamListener<Result> results) {
      results.onNext(new Result(action.getBody()));
      results.onCompleted();
    }
  }
}
