package io.jfabric.tests.contract.threads;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.WaitStrategy;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.condition.EnabledForJreRange;

@EnabledForJreRange(minVersion = 21)
class VirtualThreadTest {
  @OnTransports(only = {"ofi:tcp", "ucx:shm"})
  void waitLeavesTheOnlyCarrierToOthersAndEndsByAMessageOrAnInterrupt(Rig rig) {
    Launch oneCarrier =
        Launch.java()
            .flags(
                "-Djdk.virtualThreadScheduler.parallelism=1",
                "-Djdk.virtualThreadScheduler.maxPoolSize=1");
    rig.runIn(
        rig.newJvm(oneCarrier),
        there -> {
          for (WaitStrategy strategy : WaitStrategy.values()) {
            shareTheCarrier(there.set(Option.WAIT, strategy).newFabric());
          }
        });
  }

  private static void shareTheCarrier(Fabric fabric) throws Exception {
    ExecutorService virtual =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    CompletableFuture<byte[]> address = new CompletableFuture<>();
    CompletableFuture<Thread> received = new CompletableFuture<>();
    Future<Boolean> waiter =
        virtual.submit(
            () -> {
              try (Worker worker = fabric.newWorker()) {
                Request first = worker.receive(new byte[8], Match.tag(1));
                address.complete(worker.address());
                first.await();
                received.complete(Thread.currentThread());
                worker.receive(new byte[8], Match.tag(2)).await();
                return false;
              } catch (CancelledException interrupted) {
                return Thread.interrupted();
              }
            });

    Future<?> sender =
        virtual.submit(
            () -> {
              try (Worker worker = fabric.newWorker()) {
                Thread.sleep(20);
                worker.connect(address.join()).send(new byte[8], 1).await();
                while (!received.isDone()) {
                  worker.waitForEvent(Suite.millis(5));
                }
                Thread.sleep(20);
                received.join().interrupt();
                return waiter.get();
              }
            });

    sender.get(Suite.patience().toSeconds(), TimeUnit.SECONDS);
    assertThat(waiter.get()).isTrue();
  }
}
