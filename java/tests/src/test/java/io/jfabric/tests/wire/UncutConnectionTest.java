package io.jfabric.tests.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.internal.worker.FabricImpl;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Port;
import io.jfabric.spi.Settings;
import io.jfabric.spi.Status;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;

/** A library that cannot cut a connection, as libfabric's efa, is played by one that does not. */
class UncutConnectionTest {
  private static final int SIZE = 4 << 20;

  @OnTransports(only = "ofi:tcp")
  void grantComesBackWithinTheLivenessTimeoutAndALateWriteHitsNothing(Rig rig) {
    Duration liveness = Suite.seconds(1);
    Fabric like = rig.set(Option.LIVENESS_TIMEOUT, liveness).newFabric();
    Domain real = rig.own(new BarePort(like)).domain;
    Settings settings =
        new Settings() {
          @Override
          public <T> T get(Option<T> option) {
            return like.option(option);
          }
        };
    Fabric fabric =
        rig.own(new FabricImpl(like.transport(), withoutCuts(real), settings, new byte[0]));
    Pair pair = rig.pair(like.newWorker(), fabric.newWorker());
    pair.assertWorks();
    RemoteRegion remote;
    try (Region granted = pair.b().zeros(SIZE)) {
      byte[] grant = granted.grant(pair.b().endpoint(), Access.WRITE).toBytes();
      remote = pair.a().endpoint().remoteRegion(grant);
      pair.b().endpoint().abort();
    }
    Stopwatch watch = new Stopwatch();
    assertThat(fabric.memoryStats().heldBytes()).isEqualTo(SIZE);

    Polling.until(() -> fabric.memoryStats().heldBytes() == 0, pair.b().worker());

    watch.assertWithin(liveness);
    Region next = pair.b().zeros(SIZE);
    pair.finish(pair.a().endpoint().put(pair.a().pattern(SIZE, 1), remote, 0));
    pair.settle();
    Pattern.assertAll(next, (byte) 0);
  }

  private static Domain withoutCuts(Domain real) {
    return proxy(
        Domain.class,
        (self, method, arguments) ->
            switch (method.getName()) {
              case "close" -> null;
              case "openPort" -> withoutCuts((Port) method.invoke(real, arguments));
              default -> method.invoke(real, arguments);
            });
  }

  private static Port withoutCuts(Port real) {
    return proxy(
        Port.class,
        (self, method, arguments) -> {
          if (!method.getName().equals("sever")) {
            return method.invoke(real, arguments);
          }
          real.disconnect((long) arguments[1]);
          return Status.error(Status.FAILED, 38);
        });
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
