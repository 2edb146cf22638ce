package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Window;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A messenger's puts and gets of a list. */
class ListTest {
  private static final int BYTES = 4 << 20;

  @OnTransports
  void rangesMoveOverEveryRailAndTheGapsStay(Rig rig) {
    Duo duo = Duo.of(rig, 2);
    assertMoves(duo, duo.toB());

    assertThat(duo.a().rails()).allMatch(rail -> rail.stats().pieces() > 0);
    assertThat(duo.toB().stats().pieces()).isLessThan(400);
  }

  @OnTransports(once = true)
  void messengerServesItsOwnLists(Rig rig) {
    Duo duo = Duo.of(rig);
    assertMoves(duo, duo.b().peer(duo.b().address()));
  }

  @OnTransports(once = true)
  void notificationFollowsASuccessAndNoRefusal(Rig rig) {
    Duo duo = Duo.of(rig);
    Region local = Duo.pattern(duo.a(), 64, 1);
    Region remote = Duo.zeros(duo.b(), 64);
    Window window = duo.b().expose(remote, Access.READ_WRITE);
    TransferList.Builder ranges = TransferList.builder().add(local.slice(0, 8), 16);
    TransferList good = ranges.build();
    TransferList beyond = ranges.add(local.slice(32, 8), 57).build();
    Operation note = duo.b().receive(remote.slice(0, 0), 0, 0);

    for (Operation refused :
        List.of(
            duo.toB().putAndNotify(beyond, window.key(), 1),
            duo.toB().getAndNotify(beyond, window.key(), 2),
            duo.toB().putAndNotify(good, window.key() + 1, 3))) {
      assertThat(duo.finish(refused).failure()).isInstanceOf(AccessDeniedException.class);
    }
    Pattern.assertAll(remote, (byte) 0);
    Pattern.assertHolds(local, 1);

    Operation put = duo.toB().putAndNotify(good, window.key(), 4);
    assertThat(duo.await(note).tag()).isEqualTo(4);
    Pattern.assertHolds(remote.slice(16, 8), 1);
    assertThat(duo.await(put).length()).isEqualTo(8);
    duo.await(duo.toB().getAndNotify(TransferList.builder().build(), window.key(), 5));
    assertThat(duo.await(duo.b().receive(remote.slice(0, 0), 0, 0)).tag()).isEqualTo(5);
    duo.await(window.revoke());
  }

  @OnTransports(once = true)
  void listsAreBoundedAndMustNotWriteAByteTwice(Rig rig) {
    Duo duo = Duo.of(rig);
    Region local = duo.a().allocate(2 * TransferList.MAX_SIZE);
    long key = duo.b().expose(Duo.zeros(duo.b(), local.length()), Access.READ_WRITE).key();
    TransferList.Builder ranges = TransferList.builder();
    IntStream.range(0, TransferList.MAX_SIZE).forEach(n -> ranges.add(local.slice(2L * n, 1), n));
    TransferList full = ranges.build();
    Slice word = local.slice(0, 8);
    TransferList sameLocal = TransferList.builder().add(word, 0).add(word, 16).build();
    TransferList sameRemote =
        TransferList.builder().add(word, 0).add(local.slice(16, 8), 4).build();

    assertThatIllegalArgumentException().isThrownBy(() -> duo.toB().get(sameLocal, key));
    assertThatIllegalArgumentException().isThrownBy(() -> duo.toB().put(sameRemote, key));
    for (int round = 0; round < 3; round++) {
      List<Operation> gets = Stream.generate(() -> duo.toB().get(full, key)).limit(4).toList();
      assertThatThrownBy(() -> duo.toB().putAndNotify(sameLocal, key, 1))
          .isInstanceOf(BackPressureException.class);
      gets.forEach(duo::await);
    }
    Operation cut = duo.toB().getAndNotify(full, key, 1);
    duo.toB().abort();
    assertThat(duo.finish(cut).failure()).isInstanceOf(CancelledException.class);
  }

  private static void assertMoves(Duo duo, Peer peer) {
    Random random = new Random(1);
    Region local = duo.a().allocate(BYTES);
    Region remote = duo.b().allocate(BYTES);
    long key = duo.b().expose(remote, Access.READ_WRITE).key();
    for (int count : new int[] {1, 20, 600}) {
      TransferList.Builder ranges = TransferList.builder();
      for (int index = 0, at = 0; index < count; index++) {
        int length = index % 200 == 100 ? 300_000 : 1 + random.nextInt(6000);
        ranges.add(local.slice(BYTES - at - length, length), at);
        at += length + random.nextInt(50);
      }
      TransferList list = ranges.build();
      for (boolean put : new boolean[] {true, false}) {
        Region from = Pattern.fill(put ? local : remote, count);
        Region to = put ? remote : local;
        to.fill((byte) 0);
        byte[] source = from.toByteArray();
        byte[] expected = new byte[BYTES];
        for (int index = 0; index < list.size(); index++) {
          int length = (int) list.local(index).length();
          int there = (int) list.remoteOffset(index);
          int here = BYTES - there - length;
          System.arraycopy(source, put ? here : there, expected, put ? there : here, length);
        }

        Operation moved = duo.await(put ? peer.put(list, key) : peer.get(list, key));

        assertThat(moved.length()).isEqualTo(list.length());
        assertThat(Arrays.mismatch(to.toByteArray(), expected)).isEqualTo(-1);
      }
    }
  }
}
