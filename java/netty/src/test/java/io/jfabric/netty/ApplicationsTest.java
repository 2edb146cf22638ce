package io.jfabric.netty;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.resolver.dns.DnsAddressResolverGroup;
import io.netty.resolver.dns.SingletonDnsServerAddressStreamProvider;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.dns.AddressResolverOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.spi.transport.Transport;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.resources.LoopResources;

/** Frameworks as the manual sets them up. Each finds its server by name. */
class ApplicationsTest {
  private static final byte[] BODY = Probe.pattern(3 << 20);
  private static final int BATCHES = 4;
  private static final int ROWS = 100_000;

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void arrowFlightStreamsBatches(String transport) throws Exception {
    try (Stack stack = new Stack(transport);
        BufferAllocator memory = new RootAllocator()) {
      Tap tap = new Tap(stack.fabric);
      EventLoopGroup loops = stack.newGroup(2, tap.fabric);
      try (FlightServer server =
          FlightServer.builder(
                  memory, Location.forGrpcInsecure("localhost", 0), new Numbers(memory))
              .transportHint("netty.channelType", FabricServerSocketChannel.class)
              .transportHint("netty.bossEventLoopGroup", loops)
              .transportHint("netty.workerEventLoopGroup", loops)
              .build()
              .start()) {
        ManagedChannel channel =
            NettyChannelBuilder.forAddress("localhost", server.getPort())
                .channelType(FabricSocketChannel.class)
                .eventLoopGroup(loops)
                .usePlaintext()
                .build();
        long next = 0;

        try (FlightClient client = FlightGrpcUtils.createFlightClient(memory, channel);
            FlightStream stream = client.getStream(new Ticket(new byte[0]))) {
          for (; stream.next(); next += ROWS) {
            BigIntVector column = (BigIntVector) stream.getRoot().getVector(0);
            long first = next;
            assertThat(
                    LongStream.range(0, ROWS).allMatch(row -> column.get((int) row) == first + row))
                .isTrue();
          }
        }

        assertThat(next).isEqualTo(BATCHES * ROWS);
        assertThat(tap.sentBytes()).isGreaterThan(next * Long.BYTES);
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void vertxEchoesOverHttp(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Tap tap = new Tap(stack.fabric);
      NameServer names = NameServer.on(stack.acceptor);
      VertxOptions options =
          new VertxOptions()
              .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false))
              .setAddressResolverOptions(
                  new AddressResolverOptions()
                      .addServer("127.0.0.1:" + names.address().getPort())
                      .setQueryTimeout(60_000)
                      .setSearchDomains(List.of()));
      Vertx vertx =
          Vertx.builder()
              .with(options)
              .withTransport(new VertxOnFabric(FabricIoHandler.newFactory(tap.fabric)))
              .build();
      Leaks.watch(); // Vert.x turns the detector off as it loads.
      try {
        HttpServer server =
            vertx
                .createHttpServer()
                .requestHandler(request -> request.body().onSuccess(request.response()::end))
                .listen(0, "127.0.0.1")
                .await();
        HttpClient client = vertx.createHttpClient();

        Buffer echo =
            client
                .request(HttpMethod.POST, server.actualPort(), NameServer.HOST, "/")
                .compose(
                    request -> request.send(Buffer.buffer(BODY)).compose(HttpClientResponse::body))
                .await();
        client.close().await();

        assertThat(Arrays.mismatch(echo.getBytes(), BODY)).isEqualTo(-1);
      } finally {
        vertx.close().await(60, SECONDS);
      }
      assertThat(names.answers).hasPositiveValue();
      assertThat(tap.sentBytes()).isGreaterThan(2L * BODY.length);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void reactorNettyEchoesOverHttp(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Tap tap = new Tap(stack.fabric);
      NameServer names = NameServer.on(stack.acceptor);
      EventLoopGroup loops = stack.newGroup(2, tap.fabric);
      LoopResources onFabric = new ReactorOnFabric(loops);
      DisposableServer server =
          reactor.netty.http.server.HttpServer.create()
              .runOn(onFabric)
              .host("127.0.0.1")
              .handle((request, response) -> response.send(request.receive().retain()))
              .bindNow();
      var nameServer = new SingletonDnsServerAddressStreamProvider(names.address());

      byte[] echo =
          reactor.netty.http.client.HttpClient.newConnection()
              .runOn(onFabric)
              .resolver(
                  spec ->
                      spec.runOn(loops)
                          .queryTimeout(Duration.ofSeconds(60))
                          .searchDomains(List.of())
                          .dnsAddressResolverGroupProvider(
                              builder ->
                                  new DnsAddressResolverGroup(
                                      builder.nameServerProvider(nameServer))))
              .post()
              .uri("http://" + NameServer.HOST + ":" + server.port())
              .send((request, out) -> out.sendByteArray(Mono.just(BODY)))
              .responseSingle((response, body) -> body.asByteArray())
              .block();
      server.disposeNow(Duration.ofSeconds(60));

      assertThat(Arrays.mismatch(echo, BODY)).isEqualTo(-1);
      assertThat(names.answers).hasPositiveValue();
      assertThat(tap.sentBytes()).isGreaterThan(2L * BODY.length);
    }
  }

  private static final class Numbers extends NoOpFlightProducer {
    private final BufferAllocator memory;

    Numbers(BufferAllocator memory) {
      this.memory = memory;
    }

    @Override
    public void getStream(CallContext context, Ticket ticket, ServerStreamListener stream) {
      BigIntVector column = new BigIntVector("number", memory);
      try (VectorSchemaRoot batch = VectorSchemaRoot.of(column)) {
        stream.start(batch);
        for (long next = 0; next < BATCHES * ROWS; ) {
          for (int row = 0; row < ROWS; row++) {
            column.setSafe(row, next++);
          }
          batch.setRowCount(ROWS);
          stream.putNext();
        }
      }
      stream.completed();
    }
  }

  private record VertxOnFabric(IoHandlerFactory ioHandlerFactory)
      implements Transport, io.vertx.core.transport.Transport {
    @Override
    public ChannelFactory<? extends Channel> channelFactory(boolean domainSocket) {
      return FabricSocketChannel::new;
    }

    @Override
    public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
      return FabricServerSocketChannel::new;
    }

    @Override
    public ChannelFactory<? extends DatagramChannel> datagramChannelFactory() {
      return NioDatagramChannel::new;
    }

    @Override
    @SuppressWarnings("deprecation") // Vert.x's signature.
    public DatagramChannel datagramChannel(io.netty.channel.socket.InternetProtocolFamily family) {
      return new NioDatagramChannel(family);
    }

    @Override
    public String name() {
      return "jfabric";
    }

    @Override
    public boolean available() {
      return true;
    }

    @Override
    public Throwable unavailabilityCause() {
      return null;
    }

    @Override
    public Transport implementation() {
      return this;
    }
  }

  private record ReactorOnFabric(EventLoopGroup loops) implements LoopResources {
    @Override
    public EventLoopGroup onServer(boolean useNative) {
      return loops;
    }

    @Override
    public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup group) {
      if (type == SocketChannel.class) {
        return type.cast(new FabricSocketChannel());
      }
      return type == ServerSocketChannel.class
          ? type.cast(new FabricServerSocketChannel())
          : LoopResources.super.onChannel(type, group);
    }
  }
}
