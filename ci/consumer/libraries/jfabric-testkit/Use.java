package example;

import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;

/** Sends a message over the network in memory. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (MemoryNetwork network = MemoryNetwork.create(1);
        Fabric fabric = network.builder().open();
        Worker worker = fabric.newWorker()) {
      byte[] inbox = new byte[1];
      worker.connect(worker.address()).send(new byte[] {42}, 7);
      worker.receive(inbox, Match.tag(7)).await();
      assert inbox[0] == 42;
    }
  }
}
