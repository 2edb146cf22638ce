package io.jfabric.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Region;
import io.jfabric.internal.format.Fields;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.ZeroCopy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Notes of docs/contributing/zero-copy-formats.md, to a side that has granted two descriptors and
 * takes parcels.
 */
final class ZeroCopyTarget extends NetworkTarget {
  private static final int TYPE = 0xff00;
  private static final int PARCEL = 3;
  private static final String SOURCE = "A SOURCE";
  private static final String TARGET = "A TARGET";
  private static final String WINDOW = "A WINDOW";

  /** Where a descriptor has its ticket. */
  private static final int TICKET = 8;

  @Override
  public List<byte[]> samples() {
    return List.of(
        Inputs.join(note(0, 0, Inputs.word(SOURCE), 1), note(1, 0, Inputs.word(TARGET), 1)),
        Inputs.join(note(2, 3, Inputs.word(SOURCE), 1), note(4, 0, Inputs.word(WINDOW), 1)),
        Inputs.join(note(3, 0, 1, 2), note(3, 0, 2, 2), note(3, 0, 1, 0)));
  }

  @Override
  public boolean mayLog(Throwable thrown) {
    return thrown.getClass() == IllegalArgumentException.class
        && thrown.getMessage().startsWith("It ");
  }

  @Override
  boolean play(byte[] input) {
    try (Messenger messenger = Messenger.over(List.of(fabric));
        Messenger mock = Messenger.over(List.of(mocks));
        Region memory = mock.allocate(1 << 16);
        Duo duo = Duo.connect(mock, messenger)) {
      ZeroCopy zeroCopy = ZeroCopy.of(messenger);
      List<Transfer> ended = new ArrayList<>();
      long source =
          ticket(zeroCopy.descriptor(guarded()).onTransfer(ended::add), duo.toA(), Access.READ);
      long target =
          ticket(zeroCopy.descriptor(guarded()).onTransfer(ended::add), duo.toA(), Access.WRITE);
      zeroCopy.onParcel(1, Parcel::attachments);
      zeroCopy.onParcel(2, this::place, Parcel::failure);
      long window = mock.expose(memory, Access.READ_WRITE).key();

      boolean understood = true;
      for (byte[] message : Inputs.split(input)) {
        byte[] note = Inputs.fillIn(Inputs.fillIn(message, SOURCE, source), TARGET, target);
        try (Region letter = mock.allocate(note.length + 2L)) {
          letter.putBytes(2, Inputs.fillIn(note, WINDOW, window));
          Operation request =
              duo.toB()
                  .request(
                      TYPE, letter.slice(2, note.length), letter.slice(0, 2), Suite.patience());
          settle(() -> messenger.poll() + mock.poll());
          understood &= request.failure() == null;
        }
      }

      zeroCopy.close();
      duo.until(() -> zeroCopy.pending() == 0);
      assertThat(ended).as("one callback for each grant").hasSize(2);
      return understood;
    }
  }

  private void place(Parcel.Offer offer) {
    long[] lengths = offer.lengths();
    if (LongStream.of(lengths).allMatch(length -> length <= ROOM)) {
      offer.accept(Stream.generate(this::guarded).limit(lengths.length).toList());
    } else {
      offer.reject();
    }
  }

  private static long ticket(Descriptor.Builder descriptor, Peer holder, Access access) {
    return Inputs.little(descriptor.create().grant(holder, access)).getLong(TICKET);
  }

  private static byte[] note(int kind, int answer, long subject, int doors) {
    Fields out = new Fields().number(2, 1).number(kind, 1).number(answer, 2).number(doors, 4);
    out.number(subject, 8).raw(new byte[ProcessLocation.BYTES]);
    for (int door = 0; door < doors; door++) {
      out.number(ROOM, 8).number(Inputs.word(WINDOW), 8).raw(new byte[24]);
    }
    if (kind == PARCEL) {
      // One attachment spans two handles.
      out.number(doors == 0 ? 0 : doors + 1, 4);
      for (int door = 0; door < doors; door++) {
        out.number(door == 0 ? ROOM - 8 : ROOM, 8);
      }
      if (doors > 0) {
        out.number(8, 8);
      }
    }
    return out.toBytes();
  }
}
