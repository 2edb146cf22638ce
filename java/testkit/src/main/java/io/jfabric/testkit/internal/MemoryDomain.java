package io.jfabric.testkit.internal;

import io.jfabric.MemoryType;
import io.jfabric.host.NativeHost;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Host;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Traits;

/** One fabric's side of a network. Thread-safe. */
final class MemoryDomain implements Domain {
  final Wire wire;
  final Device device;
  int openPorts;
  int openRegistrations;
  private boolean closed;

  MemoryDomain(Wire wire, Device device) {
    this.wire = wire;
    this.device = device;
  }

  @Override
  public Host host() {
    return NativeHost.instance();
  }

  @Override
  public Traits traits() {
    Shape shape = wire.shape();
    return new Traits(
        wire.transport() + "/1",
        shape.maxMessageBytes(),
        shape.tagBits(),
        shape.maxVectorParts(),
        shape.nativeActiveMessages(),
        shape.nativeActiveMessages() ? ActiveInbox.MAX_HEADER : 0,
        /* pairsByOrder= */ shape.nativeActiveMessages(),
        shape.emulatedRma(),
        new Buffering(Station.MESSAGE_OVERHEAD, Station.EAGER_BYTES, Long.MAX_VALUE));
  }

  @Override
  public boolean leavesProcess() {
    return false;
  }

  @Override
  public Port openPort(String name, int slots) {
    synchronized (wire) {
      require(!closed, "a port was opened on a closed domain");
      openPorts++;
      Station station = new Station(this, name, slots);
      wire.stations.put(station.number, station);
      return new MemoryPort(station);
    }
  }

  @Override
  public Registration register(long address, long length, boolean writable, MemoryType type) {
    synchronized (wire) {
      require(!closed, "memory was registered with a closed domain");
      require(address != 0 && length > 0, "an empty range was registered");
      GpuAllocation gpu = GpuAllocation.holding(wire, address, length);
      if (type == MemoryType.HOST ? GpuAllocation.isGpuAddress(address) : gpu == null) {
        throw new IllegalArgumentException(
            "The %s bytes at 0x%x are not %s memory. On this network, a GPU's is from allocateOnGpu."
                .formatted(length, address, type));
      }
      openRegistrations++;
      MemoryRegistration registration =
          new MemoryRegistration(this, address, length, writable, gpu);
      wire.registrations.put(registration.key, registration);
      return registration;
    }
  }

  @Override
  public void close() {
    synchronized (wire) {
      if (require(!closed, "the domain was closed twice")) {
        closed = true;
        wire.openDomains--;
        require(openPorts == 0, "the domain was closed with " + openPorts + " ports open");
        require(
            openRegistrations == 0,
            "the domain was closed with " + openRegistrations + " registrations open");
      }
    }
  }

  boolean require(boolean holds, String otherwise) {
    if (!holds) {
      wire.violate(device.name + ": " + otherwise);
    }
    return holds;
  }
}
