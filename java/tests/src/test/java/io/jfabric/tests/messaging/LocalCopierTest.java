package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.messaging.internal.local.LocalCopier;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Which processes a peer can have this one read. */
class LocalCopierTest {
  @OnTransports(once = true)
  void idOfAnOwnThreadIsNoProcessToRead(Rig rig) throws IOException {
    int thread =
        Integer.parseInt("" + Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName());
    try (Fabric fabric = rig.setup().open();
        LocalCopier copier = new LocalCopier(fabric);
        Region lent = fabric.allocate(8);
        Region target = fabric.allocate(8)) {
      LocalCopier.Loan loan = copier.lend(lent);
      assertThat(copier.read(ProcessLocation.HERE.pid(), loan.remoteAddress(), 0, target)).isTrue();
      assertThat(copier.read(thread, loan.remoteAddress(), 0, target)).isFalse();
      loan.end();
    }
  }
}
