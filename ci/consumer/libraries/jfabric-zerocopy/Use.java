// Also at run time: jfabric
package example;

import io.jfabric.Access;
import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.ZeroCopy;

/** Gets one buffer into another through their descriptors. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (Messenger messenger = Messenger.open();
        Region from = messenger.allocate(8);
        Region to = messenger.allocate(8);
        ZeroCopy zeroCopy = ZeroCopy.of(messenger)) {
      from.putLong(0, 42);
      Descriptor source = zeroCopy.descriptor(from).create();
      byte[] grant = source.grant(messenger.peer(messenger.address()), Access.READ);
      zeroCopy.get(zeroCopy.descriptor(to).create(), RemoteDescriptor.parse(grant)).await();
      assert to.getLong(0) == 42;
    }
  }
}
