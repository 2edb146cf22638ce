package io.jfabric.host.memory;

import static io.jfabric.host.memory.StrictDomain.HOST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemoryManager;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.TransientView;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class LeaseTest {
  private static final ByteBuffer RAW = ByteBuffer.allocateDirect(64);

  @RegisterExtension final StrictDomain domain = new StrictDomain();

  private final MemoryManager memory = domain.open();
  private final AtomicInteger releases = new AtomicInteger();

  @Test
  void memoryIsReleasedWhenClosedAndUnpinned() {
    Lease lease = raw(releases::incrementAndGet);
    lease.retain();

    lease.close();
    lease.close();
    lease.retainAgain();
    lease.release();

    assertThatIllegalStateException().isThrownBy(lease::retain);
    assertThat(memory.stats().openRegions()).isZero();
    assertThat(memory.stats().heldBytes()).isEqualTo(64);
    assertThat(releases).hasValue(0);
    lease.release();
    assertThat(memory.stats().heldBytes()).isZero();
    assertThatIllegalStateException().isThrownBy(lease::retainAgain);
    assertThatIllegalStateException().isThrownBy(lease::release);
    assertThat(releases).hasValue(1);
  }

  @Test
  void listenersRunOnceBeforeTheReleaseEvenIfOneThrows() {
    List<String> events = new ArrayList<>();
    Lease lease = raw(() -> events.add("released"));
    Runnable removed = () -> events.add("removed");
    lease.addCloseListener(removed);
    lease.addCloseListener(
        () -> {
          throw new IllegalStateException("This test throws on purpose.");
        });
    lease.addCloseListener(() -> events.add("closed"));
    lease.removeCloseListener(removed);

    lease.close();
    lease.close();

    assertThat(lease.addCloseListener(removed)).isFalse();
    assertThat(events).containsExactly("closed", "released");
  }

  @Test
  void pinsThatRaceCloseNeverSeeReleasedMemory() {
    int count = 100_000;
    AtomicIntegerArray released = new AtomicIntegerArray(count);
    List<Lease> leases =
        IntStream.range(0, count).mapToObj(i -> raw(() -> released.incrementAndGet(i))).toList();
    AtomicInteger next = new AtomicInteger();

    Threads.run(
        3,
        thread -> {
          for (int i = next.get(); i < count; i = next.get()) {
            if (thread == 0) {
              leases.get(i).close();
              next.incrementAndGet();
            } else if (tryPin(leases.get(i))) {
              assertThat(released.get(i)).isZero();
              leases.get(i).release();
            }
          }
        });

    assertThat(IntStream.range(0, count).map(released::get).distinct()).containsExactly(1);
    assertThat(memory.stats().heldBytes()).isZero();
  }

  @Test
  void memoryThatALostPeerMayWriteIsNotHandedOutAgain() {
    Region region = memory.allocate(64);
    MemorySlice slice = MemorySlice.of(region);

    slice.lease().neverReuse();
    region.close();

    for (int i = 0; i < 2000; i++) {
      assertThat(MemorySlice.of(memory.allocate(64)).address()).isNotEqualTo(slice.address());
    }
    assertThat(memory.stats().heldBytes()).isZero();
  }

  @Test
  void slabsOfRetiredMemoryGoBackAndTheirAddressesNeverServeAgain() {
    Set<Long> retired = new HashSet<>();
    for (int i = 0; i < 3000; i++) {
      try (Region region = memory.allocate(i % 100 == 0 ? 3 << 20 : 64 << i % 10)) {
        MemorySlice slice = MemorySlice.of(region);
        assertThat(retired.add(slice.lastingAddress())).isTrue();
        slice.lease().neverReuse();
      }
      assertThat(memory.stats().mappedBytes()).isLessThanOrEqualTo(4 << 20);
    }
  }

  @Test
  void closingTheManagerReleasesWhatIsOpenOrPinnedOnce() {
    Lease open = raw(releases::incrementAndGet);
    Lease pinned = raw(releases::incrementAndGet);
    Region pooled = memory.allocate(8);
    pinned.retain();
    pinned.close();

    memory.refuseNew();
    assertThatIllegalStateException().isThrownBy(() -> memory.allocate(8));
    memory.allocateInternal(8).putLong(0, pooled.getLong(0));
    memory.close();

    assertThat(releases).hasValue(2);
    assertThat(domain.locked()).isZero();
    assertThatIllegalStateException().isThrownBy(() -> pooled.getLong(0));
    assertThatIllegalStateException().isThrownBy(() -> memory.allocateInternal(8));
    pinned.release();
    open.close();
    pooled.close();
    assertThat(releases).hasValue(2);
    assertThat(memory.stats().mappedBytes()).isZero();
  }

  @Test
  void closingTheManagerWhileOthersUseItLeavesNoRegistration() {
    for (int round = 0; round < 100; round++) {
      MemoryManager racing = (round % 2 == 0 ? domain : domain.sharing()).open();
      AtomicInteger steps = new AtomicInteger();
      int closeAt = round;

      Threads.run(
          3,
          thread ->
              assertThatIllegalStateException()
                  .isThrownBy(
                      () -> {
                        while (true) {
                          if (steps.getAndIncrement() == closeAt) {
                            racing.close();
                          }
                          try (Region region =
                              thread == 0 ? racing.register(RAW) : racing.allocate(thread << 20)) {
                            region.fill((byte) 1);
                          }
                        }
                      })
                  .withMessageContaining("closed"));

      assertThat(domain.locked()).isZero();
    }
  }

  @Test
  void borrowedMemoryOutlivesItsRegionAndItsFabric() {
    MemoryManager lender = domain.sharing().open();
    Region pooled = lender.allocate(64);
    Region raw =
        lender.registerRaw(HOST.addressOf(RAW), 64, MemoryType.HOST, releases::incrementAndGet);
    pooled.putLong(8, 42);
    Region ofPooled = memory.register(pooled.slice(8, 8));
    Region ofReadOnly =
        memory.register(lender.register(ByteBuffer.allocateDirect(8).asReadOnlyBuffer()));
    Region ofRaw = memory.register(raw);

    pooled.close();
    assertThat(lender.stats().heldBytes()).isEqualTo(64);
    lender.close();

    assertThat(ofReadOnly.isReadOnly()).isTrue();
    ofReadOnly.close();
    assertThat(ofPooled.getLong(0)).isEqualTo(42);
    assertThat(HOST.window(MemorySlice.of(ofPooled).address(), 8).getLong(0)).isEqualTo(42);
    assertThat(releases).hasValue(0);
    ofRaw.close();
    assertThat(releases).hasValue(1);
  }

  @Test
  void borrowingFromTheSameFabricRegistersNothing() {
    Region pooled = memory.allocate(64);

    Region borrowed = memory.register(pooled.slice(8, 8));
    pooled.close();

    assertThat(MemorySlice.of(borrowed).address()).isEqualTo(MemorySlice.of(pooled).address() + 8);
    assertThat(memory.stats().registrations()).isOne();
    borrowed.close();
    assertThat(memory.stats().heldBytes()).isZero();
  }

  @Test
  void registeredBufferIsKeptUntilItsLastPinGoes() throws InterruptedException {
    List<Lease> lease = new ArrayList<>();
    WeakReference<ByteBuffer> buffer = registerAndPin(lease);

    lease.get(0).close();
    System.gc();
    assertThat(buffer.get()).isNotNull();

    lease.remove(0).release();
    StrictDomain.collectUntil(() -> buffer.refersTo(null));
  }

  @Test
  void transientViewAndItsSlicesThrowOnceExpiredOrOnTheWrongThread() {
    AtomicBoolean allowed = new AtomicBoolean(true);
    TransientView view = new TransientView(HOST, () -> assertThat(allowed).isTrue());
    ByteBuffer bytes = ByteBuffer.allocateDirect(16).put(3, (byte) 3).put(9, (byte) 9);
    assertThatIllegalStateException().isThrownBy(view::toByteArray);

    view.point(HOST.addressOf(bytes) + 1, 4);
    MemorySlice part = view.slice(1, 3).slice(1, 1);
    ByteBuffer copy = part.asByteBuffer();
    assertThat(part.toByteArray()).containsExactly(3);
    assertThat(part.isTransient() && part.isReadOnly() && copy.isReadOnly()).isTrue();
    view.expire();
    bytes.put(3, (byte) 0);

    assertThatIllegalStateException().isThrownBy(() -> view.getByte(0));
    assertThat(copy.get(0)).isEqualTo((byte) 3);
    view.point(HOST.addressOf(bytes) + 9, 1);
    assertThat(view.getByte(0)).isEqualTo((byte) 9);
    assertThatIllegalStateException().isThrownBy(() -> part.getByte(0));
    view.point(0, 0);
    assertThat(view.toByteArray()).isEmpty();
    allowed.set(false);
    assertThatThrownBy(view::toByteArray).isInstanceOf(AssertionError.class);
    Reference.reachabilityFence(bytes);
  }

  private WeakReference<ByteBuffer> registerAndPin(List<Lease> lease) {
    ByteBuffer buffer = ByteBuffer.allocateDirect(64);
    lease.add(MemorySlice.of(memory.register(buffer)).lease());
    lease.get(0).retain();
    return new WeakReference<>(buffer);
  }

  private Lease raw(Runnable onRelease) {
    Region region = memory.registerRaw(HOST.addressOf(RAW), 64, MemoryType.HOST, onRelease);
    return MemorySlice.of(region).lease();
  }

  private static boolean tryPin(Lease lease) {
    try {
      lease.retain();
      return true;
    } catch (IllegalStateException closed) {
      return false;
    }
  }
}
