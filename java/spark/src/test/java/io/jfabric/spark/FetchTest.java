package io.jfabric.spark;

import static io.jfabric.spark.cluster.Cluster.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jfabric.Fabric;
import io.jfabric.messaging.CallFailedException;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Service;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.SimpleDownloadFile;
import org.apache.spark.network.util.TransportConf;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The plugin's client and server on real services and files, with the test in Spark's place. */
class FetchTest {
  private static final int DATA = Wire.MOST_DATA;
  private static final Duration LONG = Duration.ofHours(1);
  private static final byte[] CONTENT = new byte[7 * DATA + 100];

  static {
    new Random(1).nextBytes(CONTENT);
  }

  private final ShuffleMetrics metrics = new ShuffleMetrics();
  private final BlockingQueue<Map.Entry<String, ManagedBuffer>> arrived =
      new LinkedBlockingQueue<>();
  private final BlockingQueue<List<String>> askedOfSpark = new LinkedBlockingQueue<>();
  private final AtomicInteger reads = new AtomicInteger();

  @TempDir private Path folder;
  private Service server;
  private Service service;
  private TaskClient client;

  /** Block i has this size, and starts at byte i of the file. */
  private volatile int[] sizes;

  private volatile IntConsumer onRead = count -> {};

  @BeforeEach
  void start() throws IOException {
    Path file = Files.write(folder.resolve("data"), CONTENT);
    server = Service.start(options());
    service = Service.start(options());
    server.onCall(
        Wire.FETCH,
        new BlockServer(
            server,
            block -> {
              onRead.accept(reads.incrementAndGet());
              return new BlockServer.Extent(file, block.map(), sizes[(int) block.map()]);
            },
            8L * Wire.MOST_REPLY,
            2,
            metrics));
    client = newClient(LONG);
  }

  @AfterEach
  void stop() {
    service.close();
    server.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void blocksArriveWholeWhereverRepliesCutThem(boolean toDisk) throws Exception {
    List<int[]> cases = new ArrayList<>();
    cases.add(new int[] {DATA, DATA - 1, 1, DATA + 1, 0, 2 * DATA - 1, 7 * DATA, 0});
    cases.add(new Random(2).ints(Wire.MOST_BLOCKS + 2, 0, 900).toArray());
    for (int seed = 0; seed < 3; seed++) {
      Random random = new Random(seed);
      cases.add(random.ints(20, 1, 24).map(bits -> random.nextInt(1 << bits)).toArray());
    }
    for (int[] each : cases) {
      fetch(toDisk, each);
      for (int index = 0; index < each.length; index++) {
        takeAndCheck(index);
      }
      until(() -> metrics.bytesHeld.getCount() == 0);
    }
    assertThat(askedOfSpark).isEmpty();
    assertThat(metrics.bytesFetched.getCount())
        .isEqualTo(cases.stream().flatMapToInt(Arrays::stream).asLongStream().sum());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void unreadableBlockSendsExactlyTheMissingOnesToSpark(boolean toDisk) throws Exception {
    fetch(toDisk, 10, DATA, CONTENT.length, 10);
    takeAndCheck(0);
    takeAndCheck(1);

    assertThat(askedOfSpark.take()).containsExactly(name(2), name(3));
    assertThat(arrived).isEmpty();
    assertThat(metrics.metricRegistry().counter("fallbackBlocks").getCount()).isEqualTo(2);
    until(() -> metrics.bytesHeld.getCount() == 0);
    assertThat(folder.toFile().list()).hasSize(toDisk ? 3 : 1);
    fetch(toDisk, 5);
    takeAndCheck(0);
  }

  @Test
  void serverThatEndsInMidBlockIsNotAskedAgain() throws Exception {
    onRead =
        count -> {
          if (count == 5) {
            server.close();
          }
        };
    fetch(false, 10, 7 * DATA);
    takeAndCheck(0);
    assertThat(askedOfSpark.take()).containsExactly(name(1));

    // The first failure may have been the server's own answer, from while it was closing.
    until(
        () -> {
          fetch(false, 10);
          return metrics.connections.getCount() == 0;
        });
    long requests = metrics.requests.getCount();
    fetch(false, 10);
    assertThat(metrics.requests.getCount()).isEqualTo(requests);
    until(() -> metrics.bytesHeld.getCount() == 0);
  }

  @Test
  void endOfTheTaskFreesWhatArrivedAndFetchesNoMore() throws Exception {
    CompletableFuture<Void> ended = new CompletableFuture<>();
    onRead = count -> (count > 2 ? ended : CompletableFuture.completedFuture(null)).join();
    fetch(false, 10, 7 * DATA, 10);
    arrived.take();
    assertThat(metrics.bytesHeld.getCount()).isPositive();

    client.close();
    ended.complete(null);

    until(() -> metrics.bytesHeld.getCount() == 0);
    client = newClient(LONG);
    fetch(false, 10, 7 * DATA, 10);
    for (int index = 0; index < 3; index++) {
      takeAndCheck(index);
    }
    assertThat(askedOfSpark).isEmpty();
  }

  @Test
  void idleLinkClosesAndComesBack() throws Exception {
    client = newClient(Duration.ofMillis(1));
    for (int round = 0; round < 5; round++) {
      fetch(false, 10);
      takeAndCheck(0);
      until(() -> metrics.connections.getCount() == 0);
    }
    assertThat(askedOfSpark).isEmpty();
  }

  @Test
  void peersThatTakeNoRepliesHoldUpNobody() throws Exception {
    sizes = new int[] {DATA};
    List<Messenger> stuck = new ArrayList<>();
    try {
      stuck.add(callAndTakeNothing());
      fetch(false, DATA);
      takeAndCheck(0);
      assertThat(reads).hasValue(3);

      while (stuck.size() < 4) {
        stuck.add(callAndTakeNothing());
      }
      fetch(false, DATA);
      assertThat(askedOfSpark.take()).containsExactly(name(0));
    } finally {
      stuck.forEach(Messenger::close);
    }
  }

  @Test
  void noFetchWaitsForAConnectionAfterSeveralHaveFailed() throws Exception {
    try (Service locked = Service.start(options().key(new byte[] {1}))) {
      Links.Finder directory =
          (executor, since) -> new byte[][] {(executor.equals("good") ? server : locked).address()};
      Links links = new Links(service, directory, LONG, LONG, metrics);
      AtomicInteger executors = new AtomicInteger();
      until(
          () -> {
            String next = "" + executors.incrementAndGet();
            return catchThrowable(() -> links.acquire(next, 0)) instanceof Obstacle;
          });

      assertThat(executors).hasValueGreaterThan(3);
      until(() -> catchThrowable(() -> links.acquire("good", 0)) == null);
    }
  }

  @Test
  void onlyShuffleBlocksCanBeNamed() throws Exception {
    for (String name : List.of("shuffleChunk_0_0_0_0", "rdd_1_1", "../shuffle_0_0_0")) {
      client.fetchBlocks("host", 1, "1", new String[] {name}, null, null);
      assertThat(askedOfSpark.take()).containsExactly(name);
    }
    byte[] negative = new byte[28];
    Arrays.fill(negative, 8, 28, (byte) -1);
    for (byte[] request : List.of(new byte[0], new byte[28], negative, "/etc/hosts".getBytes())) {
      assertThatThrownBy(
              () -> service.peer(server.address()).call(Wire.FETCH, request, LONG).join())
          .hasCauseInstanceOf(CallFailedException.class);
    }
    assertThat(reads).hasValue(0);
  }

  /** Returns when the server has given it its share, two buffers. */
  private Messenger callAndTakeNothing() throws InterruptedException {
    Messenger messenger = Messenger.open(options().set("close.timeout", "0"));
    Peer peer = messenger.peer(server.address());
    peer.flush().await();
    int before = reads.get();
    byte[] request = new Wire.Request(0, List.of(Block.parse(name(0)))).toBytes();
    for (int call = 0; call < 10; call++) {
      peer.call(Wire.FETCH, request, LONG);
    }
    until(() -> reads.get() >= before + 2);
    return messenger;
  }

  private static Fabric.Builder options() {
    return Fabric.builder().device("lo").set("messenger.shared-memory", "false");
  }

  private static String name(int index) {
    return "shuffle_3_" + index + (index % 2 == 0 ? "_4" : "_4_9");
  }

  private TaskClient newClient(Duration idle) {
    byte[][] addresses = {server.address()};
    Links links = new Links(service, (executor, since) -> addresses, idle, LONG, metrics);
    var fabric = CompletableFuture.completedFuture(new ExecutorFabric(server, service, links));
    return new TaskClient(new SparksClient(), fabric, metrics);
  }

  private void fetch(boolean toDisk, int... blockSizes) {
    sizes = blockSizes;
    String[] names = IntStream.range(0, sizes.length).mapToObj(i -> name(i)).toArray(String[]::new);
    Reducer reducer = new Reducer();
    client.fetchBlocks("host", 1, "1", names, reducer, toDisk ? reducer : null);
  }

  private void takeAndCheck(int index) throws Exception {
    Map.Entry<String, ManagedBuffer> next = arrived.take();
    assertThat(next.getKey()).isEqualTo(name(index));
    ManagedBuffer block = next.getValue();
    assertThat(block.size()).isEqualTo(sizes[index]);
    try (InputStream in = block.createInputStream()) {
      byte[] bytes = in.readAllBytes();
      assertThat(Arrays.mismatch(bytes, 0, bytes.length, CONTENT, index, index + sizes[index]))
          .isEqualTo(-1);
    }
    block.release();
  }

  private final class Reducer implements BlockFetchingListener, DownloadFileManager {
    @Override
    public void onBlockFetchSuccess(String name, ManagedBuffer block) {
      arrived.add(Map.entry(name, block.retain()));
    }

    @Override
    public void onBlockFetchFailure(String name, Throwable failure) {
      throw new AssertionError("Only Spark's own client may report a failure.", failure);
    }

    @Override
    public DownloadFile createTempFile(TransportConf conf) {
      return new SimpleDownloadFile(folder.resolve("" + System.nanoTime()).toFile(), conf);
    }

    @Override
    public boolean registerTempFileToClean(DownloadFile file) {
      return true;
    }
  }

  private final class SparksClient extends BlockStoreClient {
    @Override
    public void fetchBlocks(
        String host,
        int port,
        String executor,
        String[] names,
        BlockFetchingListener listener,
        DownloadFileManager files) {
      askedOfSpark.add(List.of(names));
    }

    @Override
    public void close() {}
  }
}
