package io.jfabric.tests.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.Peer;
import io.jfabric.testkit.GpuMemory;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Script;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import io.jfabric.unsafe.ProcessMemory;
import io.jfabric.unsafe.RawMemory;
import io.jfabric.zerocopy.ZeroCopy;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** The engine's part. A touch of the testkit's GPU memory would end this JVM. */
class TestkitGpuTest extends GpuContract {
  private static final Network PLAIN = new Network(1, false, true);

  record Network(long seed, boolean nativeActiveMessages, boolean hasRma) implements Stage {
    @Override
    public void play(Script first, Script second) throws Exception {
      run(rig -> first.run(rig.peerThread(second).side()));
    }

    void run(Rig.Body body) throws Exception {
      MemoryNetwork.Setup setup = MemoryNetwork.setup(seed);
      try (MemoryNetwork network =
          setup
              .nativeActiveMessages(nativeActiveMessages)
              .emulatedRma(true)
              .gpuMessagesOnly(!hasRma)
              .create()) {
        Buffer.NETWORKS.put(network.transport(), network);
        try {
          Rig.run(
              network.transport(),
              rig -> body.run(rig.set(Option.DEVICE, "").set(Option.GPU, "cuda:0")));
        } finally {
          Buffer.NETWORKS.remove(network.transport());
        }
      }
    }
  }

  static List<Stage> stages() {
    return List.of(PLAIN, new Network(2, true, true), new Network(3, true, false));
  }

  @Test
  void itsAddressesFaultAndComeBackAndAnEarlyFreeIsAViolation() {
    MemoryNetwork network = MemoryNetwork.create(1);
    try (Fabric fabric = network.builder().set(Option.GPU, "rocm:3").open()) {
      GpuMemory memory = network.allocateOnGpu(64);
      long address = memory.address();
      int self = (int) ProcessHandle.current().pid();
      Region host = fabric.allocate(8);
      assertThat(ProcessMemory.read(self, RawMemory.addressOf(fabric.allocate(8)), host)).isZero();
      assertThat(ProcessMemory.read(self, address, host)).as("EFAULT").isEqualTo(14);

      assertRefused(
          () -> RawMemory.register(fabric, address, 64, MemoryType.CUDA, () -> {}), "is rocm:3");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> RawMemory.register(fabric, address, 64));
      assertThatIllegalArgumentException()
          .isThrownBy(() -> RawMemory.register(fabric, address, 65, MemoryType.ROCM, () -> {}));
      RawMemory.register(fabric, address, 64, MemoryType.ROCM, () -> {});
      memory.close();
      assertThat(network.allocateOnGpu(8).address()).isEqualTo(address);
    }
    assertThatThrownBy(network::close).hasMessageContaining("freed while it was registered");
  }

  @Test
  void anotherFabricTakesItOnlyWithTheOption() throws Exception {
    PLAIN.run(
        rig -> {
          Region gpu = Buffer.onGpu(rig.newFabric(), 64, 1).region();
          assertThat(rig.newFabric().register(gpu).memoryType()).isEqualTo(MemoryType.CUDA);
          Fabric without = rig.set(Option.GPU, "off").newFabric();
          assertRefused(() -> without.register(gpu), "option gpu is off");
        });
  }

  @Test
  void messengerZeroCopyAndGroupsRefuseItAtTheCall() throws Exception {
    PLAIN.run(
        rig -> {
          Duo duo = Duo.of(rig);
          Peer peer = duo.toB();
          ZeroCopy zeroCopy = ZeroCopy.of(duo.a());
          Region host = duo.a().allocate(8);
          String rendezvous = "file:" + rig.newFolder().resolve("rendezvous");
          Group group = rig.own(Group.join(Duo.open(rig, 1), 0, 1, rendezvous));
          for (int size : new int[] {8, 1 << 20}) {
            Region gpu = Buffer.onGpu(rig.newFabric(), size, 1).region();
            List<ThrowingCallable> calls =
                List.of(
                    () -> peer.sendMessage(1, gpu),
                    () -> peer.trySendMessage(1, gpu, 0, size),
                    () -> peer.send(gpu, 1),
                    () -> peer.sendMatched(gpu, 1),
                    () -> peer.receive(gpu, 1),
                    () -> peer.request(1, gpu, host, Suite.patience()),
                    () -> peer.request(1, host, gpu, Suite.patience()),
                    () -> peer.put(gpu, 1, 0),
                    () -> peer.get(gpu, 1, 0),
                    () -> peer.stream().send(gpu),
                    () -> peer.stream().receive(gpu),
                    () -> duo.a().receive(gpu, 1),
                    () -> duo.a().expose(gpu, Access.READ),
                    () -> zeroCopy.descriptor(gpu),
                    () -> zeroCopy.send(peer, 1, new byte[0], List.of(host, gpu)),
                    () -> Layout.of(List.of(host, gpu)),
                    () -> Layout.strided(gpu, 0, 2, 2, 4),
                    () -> Layout.indexed(gpu, new long[] {0}, new long[] {4}),
                    () -> group.broadcast(gpu, 0),
                    () -> group.startBroadcastParcel(new byte[0], List.of(gpu)),
                    () -> group.publish(gpu, 0));
            for (ThrowingCallable call : calls) {
              assertThatIllegalArgumentException()
                  .as("call %d with %d bytes", calls.indexOf(call), size)
                  .isThrownBy(call)
                  .withMessageContaining("host memory only");
            }
          }
          duo.await(peer.flush());
          group.barrier();
        });
  }
}
