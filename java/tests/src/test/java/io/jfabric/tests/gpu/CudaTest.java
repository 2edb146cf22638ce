package io.jfabric.tests.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Script;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A CUDA build of UCX between two processes. {@code ci/test-gpu} runs it. */
@EnabledIfSystemProperty(named = Cuda.LIBRARY, matches = ".+")
class CudaTest extends GpuContract {
  record Processes(String transport, boolean ipc) implements Stage {
    @Override
    public void play(Script first, Script second) throws Exception {
      Rig.run(
          transport,
          rig -> {
            rig.set(Option.GPU, "cuda:0").set(Option.GPU_IPC, ipc);
            first.run(rig.peerJvm(second).side());
          });
    }

    @Override
    public boolean hasRma() {
      return hasNewProtocols();
    }
  }

  private static boolean hasNewProtocols() {
    String[] version = System.getProperty("jfabric.test.ucxVersion").split("\\.", -1);
    return Integer.parseInt(version[1]) >= 21;
  }

  static List<Stage> stages() {
    List<Stage> stages = new ArrayList<>();
    for (String transport : Suite.transports()) {
      stages.add(new Processes(transport, false));
      stages.add(new Processes(transport, true));
    }
    return stages;
  }

  @OnStages
  void nativeStreamCarriesIt(Stage stage) throws Exception {
    stage.play(
        sender -> {
          for (Case each : Case.all()) {
            sender.endpoint().nativeStream().send(each.source(sender).region()).await();
          }
          sender.hear("received");
        },
        receiver -> {
          for (Case each : Case.all()) {
            Buffer target = each.target(receiver);
            receiver.endpoint().nativeStream().receiveAll(target.region()).await();
            target.assertHolds(each.number());
          }
          receiver.tell("received");
        });
  }

  @OnTransports
  void onlyTheOptionMakesAContext(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        fresh -> {
          fresh.pair().assertWorks();
          assertThat(Cuda.hasContext()).isFalse();
          fresh.set(Option.GPU, "cuda:0").newFabric();
          assertThat(Cuda.hasContext()).isTrue();
        });
  }

  @OnTransports
  void cudaIpcIsUsedOnlyIfAskedFor(Rig rig) {
    for (boolean ipc : new boolean[] {false, true}) {
      rig.set(Option.GPU, "cuda:0").set(Option.GPU_IPC, ipc);
      Rig.Body connect =
          own -> {
            String lanes = own.peerJvm(Script.IDLE).endpoint().describe();
            assertThat(lanes.contains("cuda_ipc")).as(lanes).isEqualTo(ipc);
          };
      rig.runIn(rig.sharedJvm(), connect);
    }
  }

  @OnTransports
  void threadWithoutAContextReceivesInItsPoll(Rig rig) {
    Pair pair = rig.set(Option.GPU, "cuda:0").pair();
    Buffer target = Buffer.onGpu(pair.b(), 64, 0);
    Request receive = pair.b().worker().receive(target.region(), Match.tag(1));
    pair.assertWorks(); // Ends the handshake, so that the send needs no poll of the receiver's.
    pair.a().endpoint().send(pair.a().pattern(64, 1), 1).await();

    pair.b()
        .pollUntil(
            () -> {
              Cuda.unbind();
              return receive.isFinished();
            });

    receive.await();
    target.assertHolds(1);
  }

  @OnTransports
  void peerWithoutTheOptionExchangesWithGpuMemoryOrIsRefusedAtTheConnect(Rig rig) {
    Worker worker = rig.set(Option.GPU, "cuda:0").set(Option.GPU_IPC, true).worker();
    if (hasNewProtocols()) {
      byte[] without = rig.set(Option.GPU, "off").newFabric().newWorker().address();
      assertThatThrownBy(() -> worker.connect(without)).hasMessageContaining("gpu=cuda");
      return;
    }
    Script echo =
        side -> {
          Region region = side.zeros(1 << 20);
          for (int size : new int[] {8, 1 << 20}) {
            side.worker().receive(region, Match.tag(1)).await();
            side.endpoint().send(region.slice(0, size), 2).await();
          }
        };
    Side side = rig.set(Option.GPU, "off").peerJvm(echo).side();

    for (int size : new int[] {8, 1 << 20}) {
      Buffer target = Buffer.onGpu(side, size, 0);
      side.endpoint().send(Buffer.onGpu(side, size, size).region(), 1).await();
      side.worker().receive(target.region(), Match.tag(2)).await();
      target.assertHolds(size);
    }
  }

  @OnTransports
  void peerThatDiesInMidTransferFailsAllAndHoldsNothing(Rig rig) {
    for (boolean ipc : new boolean[] {false, true}) {
      rig.set(Option.GPU, "cuda:0").set(Option.GPU_IPC, ipc);
      rig.runIn(rig.sharedJvm(), CudaTest::outliveAPeer);
    }
  }

  private static void outliveAPeer(Rig rig) {
    Script doomed =
        side -> {
          exchange(side, new ArrayList<>()).get(0).await();
          side.tell("under way");
          side.hearWithoutPolling("never");
        };
    Peer peer = rig.peerJvm(rig.newJvm(Launch.java()), Rig.ANY_PORT, doomed);
    List<Buffer> buffers = new ArrayList<>();
    List<Request> requests = exchange(peer.side(), buffers);
    requests.add(peer.endpoint().sendMatched(buffers.get(0).region(), -1));
    peer.side().hear("under way");

    peer.process().kill();

    peer.side().pollUntil(() -> requests.stream().allMatch(Request::isFinished));
    // With cuda_ipc, the first sign may be a copy that cannot map the peer's memory.
    boolean ipc = peer.side().fabric().option(Option.GPU_IPC);
    assertThat(requests.stream().map(Request::failure).filter(Objects::nonNull))
        .isNotEmpty()
        .allMatch(failure -> ipc || failure instanceof PeerLostException);
    buffers.forEach(buffer -> buffer.free(peer.side()));
  }

  /** Starts large messages in both directions, between each kind of memory and the GPU's. */
  private static List<Request> exchange(Side side, List<Buffer> buffers) {
    List<Request> requests = new ArrayList<>();
    for (int tag = 0; tag < 6; tag++) {
      Buffer source = Buffer.of(side, tag % 3 != 1, 4 << 20, tag);
      Buffer target = Buffer.of(side, tag % 3 != 2, 4 << 20, 0);
      buffers.addAll(List.of(source, target));
      requests.add(
          side.worker().receive(target.region(), Match.tag(tag).unlessLost(side.endpoint())));
      requests.add(side.endpoint().send(source.region(), tag));
    }
    return requests;
  }

  @OnTransports
  void hostMemoryRegistersAsUsualOnAThreadWithAContext(Rig rig) throws IOException {
    Fabric fabric = rig.set(Option.GPU, "cuda:0").set(Option.CACHE_MAX_ENTRIES, 0).newFabric();
    Path file = Files.write(rig.newFolder().resolve("file"), new byte[] {7});
    ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 16);
    Cuda.bind();

    Region inner = fabric.register(buffer.slice(1 << 15, 4096));
    Region outer = fabric.register(buffer);

    inner.putByte(0, (byte) 5);
    assertThat(outer.getByte(1 << 15)).isEqualTo((byte) 5);
    assertThat(fabric.map(file, Access.READ).getByte(0)).isEqualTo((byte) 7);
  }

  @OnTransports
  void wrongGpuAndWrongAddressAreRefused(Rig rig) {
    Fabric fabric = rig.set(Option.GPU, "cuda:0").newFabric();
    long onHost = RawMemory.addressOf(fabric.allocate(64));

    assertThatIllegalArgumentException()
        .isThrownBy(() -> RawMemory.register(fabric, onHost, 64, MemoryType.CUDA, () -> {}))
        .withMessageContaining("not memory of cuda:0");
    assertThatThrownBy(rig.set(Option.GPU, "cuda:99")::newFabric)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("cuda:99", "CUDA_ERROR_INVALID_DEVICE");
  }
}
