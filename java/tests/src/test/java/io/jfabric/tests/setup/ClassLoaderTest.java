package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.bindings.boot.Boot;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Redirections;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bytedeco.javacpp.Pointer;

/** Applications that each bring their own jfabric, as in a servlet container. */
class ClassLoaderTest {
  @OnTransports(only = "ucx:tcp", needsWorkarounds = true)
  void workaroundsServeEveryLoaderAndAreInstalledOnce(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          try (URLClassLoader first = newLoader();
              URLClassLoader second = newLoader()) {
            run(first, LosesAPeer.class, "ucx:tcp");
            List<String> before = Redirections.in("libucp");
            run(second, LosesAPeer.class, "ucx:tcp");
            run(first, LosesAPeer.class, "ucx:tcp");
            assertThat(Redirections.in("libucp")).isEqualTo(before);

            run(second, LosesAPeer.class, "ucx:shm");
            run(first, LosesAPeer.class, "ucx:shm");
            assertThat(Set.copyOf(Redirections.in("libuct"))).containsExactly(before.get(0));
          }
        });
  }

  @OnTransports(only = "ofi:shm", needsWorkarounds = true)
  void libfabricsWorkaroundsServeEveryLoaderAndAreInstalledOnce(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          try (URLClassLoader first = newLoader();
              URLClassLoader second = newLoader()) {
            run(first, LosesAPeer.class, "ofi:tcp");
            String owner = Redirections.in("libfabric").get(0);

            run(second, LosesAPeer.class, "ofi:shm");
            run(first, LosesAPeer.class, "ofi:shm");

            assertThat(Redirections.in("libfabric")).hasSizeGreaterThan(4).containsOnly(owner);
          }
        });
  }

  @OnTransports(only = "ucx:tcp")
  void closedLoaderIsCollectedAndItsThreadsEnd(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          List<WeakReference<ClassLoader>> loaders = List.of(deploy(), deploy());

          collectUntil(() -> loaders.stream().allMatch(loader -> loader.get() == null));
          collectUntil(
              () ->
                  threads().stream()
                      .noneMatch(name -> name.matches("jfabric.*|JavaCPP.*|Cleaner-.*")));
        });
  }

  /** A large message of a lost peer would take the next receive, but for a workaround. */
  public static final class LosesAPeer implements Consumer<String> {
    @Override
    public void accept(String transport) {
      try (Fabric fabric = Setup.of(transport).open()) {
        Worker receiver = fabric.newWorker();
        Worker lost = fabric.newWorker();
        Worker healthy = fabric.newWorker();
        Listener listener = receiver.listen(Rig.ANY_PORT);
        Endpoint doomed = lost.startConnect(listener.address());
        Polling.until(() -> listener.tryAccept() != null, receiver, lost);
        doomed.send(fabric.allocate(1 << 20), 7);
        Pair.assertDelivers(doomed, receiver);
        lost.close();
        Polling.until(() -> receiver.stats().endpoints() == 0, receiver);

        Endpoint next = healthy.startConnect(listener.address());
        Polling.until(() -> listener.tryAccept() != null, receiver, healthy);
        Request receive = receiver.receive(fabric.allocate(1 << 20), Match.tag(7));
        next.send(new byte[8], 7);
        Polling.until(receive::isFinished, receiver, healthy);
        assertThat(receive.await().length()).isEqualTo(8);
      }
    }
  }

  /** Uses a transport, and JavaCPP for purposes of its own. */
  public static final class Application implements Consumer<String> {
    @Override
    public void accept(String transport) {
      try (Fabric fabric = Setup.of(transport).open()) {
        Worker worker = fabric.newWorker();
        Pair.assertDelivers(worker.connect(worker.listen(Rig.ANY_PORT).address()), worker);
        fabric.allocate(8).asByteBuffer();
      }
      assertThat(Boot.setEnvIfUnset("PATH", "")).isFalse();
      AtomicBoolean freed = new AtomicBoolean();
      new Pointer() {
        void own() {
          deallocator(() -> freed.set(true));
        }
      }.own();
      collectUntil(freed::get);
    }
  }

  private static WeakReference<ClassLoader> deploy() throws Exception {
    try (URLClassLoader loader = newLoader()) {
      run(loader, Application.class, "ofi:tcp");
      run(loader, Application.class, "ucx:tcp");
      return new WeakReference<>(loader);
    }
  }

  @SuppressWarnings("unchecked") // The other loader's class has the same interface.
  private static void run(
      ClassLoader loader, Class<? extends Consumer<String>> type, String transport)
      throws ReflectiveOperationException {
    Thread thread = Thread.currentThread();
    ClassLoader outer = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      ((Consumer<String>) loader.loadClass(type.getName()).getConstructor().newInstance())
          .accept(transport);
    } finally {
      thread.setContextClassLoader(outer);
    }
  }

  private static URLClassLoader newLoader() throws IOException {
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    return new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }

  static void collectUntil(BooleanSupplier condition) {
    Polling.until(
        () -> {
          System.gc();
          return condition.getAsBoolean();
        });
  }

  /** Native ones too. */
  private static List<String> threads() {
    try (Stream<Path> tasks = Files.list(Path.of("/proc/self/task"))) {
      List<String> names = new ArrayList<>();
      for (Path task : tasks.toList()) {
        names.add(Files.readString(task.resolve("comm")).strip());
      }
      return names;
    } catch (IOException oneEndedMeanwhile) {
      return threads();
    }
  }
}
