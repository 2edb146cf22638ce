package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Capability;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Transport;
import io.jfabric.TruncatedException;
import io.jfabric.UnavailableException;
import io.jfabric.Workaround;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Redirections;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.util.List;

class WorkaroundsTest {
  @OnTransports(only = "ucx:tcp")
  void libraryIsChangedOnlyAsFarAsAnOpenedTransportNeedsIt(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          there.set(Option.WORKAROUNDS, true).setup().builder().transports();
          Pair pair = there.set(Option.WORKAROUNDS, false).pair();
          pair.assertWorks();
          assertThat(pair.a().fabric().transport().workarounds())
              .isNotEmpty()
              .allSatisfy(each -> assertThat(each.offReason()).contains("option workarounds"));
          assertThat(Redirections.in("libucp")).isEmpty();
          assertThat(Redirections.in("libuct")).isEmpty();

          Fabric.Builder wanting = Fabric.builder().set(Option.WORKAROUNDS, true);
          wanting.transport("ucx:shm").open().close();
          int forSharedMemory = Redirections.in("libuct").size();
          wanting.transport("ucx:tcp").device(Suite.device()).open().close();
          assertThat(Redirections.in("libuct")).hasSizeGreaterThan(forSharedMemory);
        });
  }

  @OnTransports(only = "ofi:tcp")
  void libfabricIsChangedOnlyAsFarAsAnOpenedTransportNeedsIt(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          there.set(Option.WORKAROUNDS, true).setup().builder().transports();
          Pair pair = there.set(Option.WORKAROUNDS, false).pair();
          Request tooShort = pair.b().worker().receive(new byte[8], Match.tag(1));
          pair.await(pair.a().endpoint().send(pair.a().zeros(1 << 20), 1));
          assertThat(pair.finish(tooShort).failure()).isInstanceOf(TruncatedException.class);
          pair.assertWorks();
          assertThat(pair.a().fabric().transport().workarounds())
              .singleElement()
              .satisfies(only -> assertThat(only.offReason()).contains("option workarounds"));
          assertThatThrownBy(
                  Fabric.builder().set(Option.WORKAROUNDS, false).transport("ofi:shm")::open)
              .isInstanceOf(UnavailableException.class)
              .hasMessageContainingAll("workaround shm", "option workarounds is false");
          assertThat(Redirections.in("libfabric")).isEmpty();

          Transport wanting = there.set(Option.WORKAROUNDS, true).newFabric().transport();
          assertThat(wanting.workarounds()).singleElement().matches(Workaround::isActive);
          // Those of `truncation`, and none of `shm`.
          assertThat(Redirections.in("libfabric")).hasSize(4);
        });
  }

  @OnTransports(only = "ucx:tcp")
  void eachGroupIsInstalledWhollyOrNotAtAll(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          Transport transport = there.set(Option.WORKAROUNDS, true).newFabric().transport();
          List<Workaround> off =
              transport.workarounds().stream().filter(each -> !each.isActive()).toList();

          if (Suite.library().equals("symbolic")) {
            assertThat(off)
                .allMatch(each -> each.offReason().contains("-Bsymbolic-functions"))
                .extracting(Workaround::name)
                .containsExactly("endpoints", "messages", "listener", "tcp");
            // Those of `progress`, `sockets` and `binding`, and no part of another group.
            assertThat(Redirections.in("libucp")).hasSize(2);
            assertThat(Redirections.in("libuct")).hasSize(7);
          } else {
            assertThat(off).isEmpty();
          }
        });
  }

  @OnTransports(only = "ucx")
  void atomicsAreAbsentExactlyWhereTheyNeedAWorkaroundThatIsOff(Rig rig) {
    Pair pair = rig.set(Option.WORKAROUNDS, false).pair();
    Transport transport = pair.a().fabric().transport();
    RemoteRegion remote =
        pair.a()
            .endpoint()
            .remoteRegion(
                pair.b().zeros(8).grant(pair.b().endpoint(), Access.READ_WRITE).toBytes());
    Runnable add = () -> pair.await(pair.a().endpoint().atomicLong(Atomic.ADD, remote, 0, 1L));

    if (transport.libraryVersion().matches("1\\.(1.|20)\\..*")) {
      add.run();
    } else {
      assertThat(transport.capabilities()).doesNotContain(Capability.ATOMIC);
      assertThatThrownBy(add::run)
          .isInstanceOf(UnsupportedOperationException.class)
          .hasMessageContainingAll("workaround atomics", "option workarounds is false");
    }
  }
}
