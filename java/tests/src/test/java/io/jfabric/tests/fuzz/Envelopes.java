package io.jfabric.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jfabric.Access;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.zerocopy.RemoteDescriptor;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The formats that end in a checksum. It is made right first, or no damage would get past it. */
final class Envelopes {
  private static final Dialect DIALECT = new Dialect("ofi:tcp", "rxm");
  private static final byte[] KEY = Inputs.hex("aabbcc");

  /** Where the messenger's address starts. */
  private static final int GREETING_HEADER = 32;

  private Envelopes() {}

  static Target address() {
    return sealed(
        new WorkerAddress(1, DIALECT, KEY).toBytes(),
        0,
        "These bytes are .*",
        bytes -> {
          WorkerAddress address = WorkerAddress.parse(bytes);
          assertThat(DIALECT.mismatch(address.dialect())).doesNotContainPattern("\\p{Cc}");
          assertThat(address.nativeAddress().length).isLessThan(bytes.length);
        });
  }

  static Target grant() {
    return sealed(
        new GrantTicket(1, 5, Access.READ_WRITE, false, 2, 0x7f000000001002L, 1L << 32, KEY)
            .toBytes(),
        0,
        "These bytes are .*",
        bytes -> {
          GrantTicket ticket = GrantTicket.parse(bytes);
          assertThat(ticket.id()).isNotNegative();
          assertThat(ticket.skew()).isBetween(0, 7);
          assertThat(ticket.length()).isNotNegative();
          assertThat(ticket.key()).isNotEmpty();
        });
  }

  static Target greeting() {
    List<InetAddress> addresses = List.of(InetAddress.getLoopbackAddress());
    MessengerAddress.Entry rail =
        new MessengerAddress.Entry("ofi:tcp", "eth0", "10.1.0.0/24", 25_000, addresses, 7471);
    MessengerAddress sound = new MessengerAddress(1, 9, 32_832, 4 << 20, 2000, List.of(rail, rail));
    return sealed(
        new Greeting(Greeting.WELCOME, 0, 10, 3, 4, 5, sound).toBytes(),
        GREETING_HEADER,
        ".*(greeting|messenger's address).*",
        bytes -> {
          Greeting greeting = Greeting.parse(bytes);
          MessengerAddress card = greeting.address();
          assertThat(card.rails().get(greeting.rail()).toString()).matches("[ -~]*");
          assertThat(MessengerAddress.parse(card.toBytes()).id()).isEqualTo(card.id());
        });
  }

  static Target descriptor() {
    byte[] sample = Inputs.hex("4a465a44 01 01 0100" + "11".repeat(80) + "00000000");
    return sealed(
        Inputs.resealed(sample, 0),
        0,
        ".*descriptor.*",
        bytes -> {
          RemoteDescriptor descriptor = RemoteDescriptor.parse(bytes);
          assertThat(descriptor.length()).isNotNegative();
          assertThat(descriptor.toBytes()).isEqualTo(bytes);
        });
  }

  private static Target sealed(byte[] sample, int from, String refusal, Consumer<byte[]> reader) {
    return new Parser(
        List.of(sample),
        refusal,
        input -> {
          byte[] right = Inputs.resealed(input, from);
          if (!Arrays.equals(input, right)) {
            assertThatIllegalArgumentException().isThrownBy(() -> reader.accept(input));
          }
          reader.accept(right);
        });
  }
}
