package io.jfabric.tests.harness;

import io.jfabric.Capability;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Worker;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes what one test needs on one transport. When the test returns, it waits for the peers'
 * scripts, reports their failures, and closes all that it made.
 */
public final class Rig {
  /** A free port on the loopback interface. */
  public static final String ANY_PORT = "127.0.0.1:0";

  /** A test, or part of one. For another JVM it captures only values. */
  @FunctionalInterface
  public interface Body extends Serializable {
    /** Runs it. */
    void run(Rig rig) throws Exception;
  }

  private final String transport;
  private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();
  private final List<Peer> peers = new CopyOnWriteArrayList<>();
  private final List<Child> children = new CopyOnWriteArrayList<>();
  private Setup setup;
  private @Nullable Worker worker;

  Rig(String transport) {
    this.transport = transport;
    this.setup = Setup.of(transport);
  }

  /** Runs a body on a transport that the suite does not list. */
  public static void run(String transport, Body body) throws Exception {
    new Rig(transport).run(body);
  }

  /** The name of the transport under test. */
  public String transport() {
    return transport;
  }

  /** Whether the transport can do this. */
  public boolean has(Capability capability) {
    return worker().fabric().transport().capabilities().contains(capability);
  }

  /** A count or size for this machine, and a fiftieth of that on ofi:sockets unless soaking. */
  public int count(int full) {
    boolean slow = transport.equals("ofi:sockets") && !Suite.isSoak();
    return Suite.load(slow ? full / 50 : full);
  }

  /** The full count when soaking, and otherwise {@link #count(int)} of the quick one. */
  public int count(int quick, int full) {
    return count(Suite.isSoak() ? full : quick);
  }

  /** The size of a message that no socket's buffers hold. Soft-RoCE sends at most 8 MiB. */
  public int largeMessage() {
    return transport.equals("ofi:verbs") ? 8 << 20 : 16 << 20;
  }

  /** The bits that a tag may use: cxi and psm3 keep some for themselves. */
  public long tagBits() {
    return switch (transport) {
      case "ofi:cxi" -> -1L >>> 16;
      case "ofi:psm3" -> -1L >>> 4;
      default -> -1L;
    };
  }

  /** Sets an option of every fabric that is opened from now on, the peers' too. */
  public <T> Rig set(Option<T> option, T value) {
    setup = setup.with(option, value);
    return this;
  }

  /** The options so far. */
  public Setup setup() {
    return setup;
  }

  /** Opens a new fabric. */
  public Fabric newFabric() {
    return own(setup.open());
  }

  /** The test's own worker, on a fabric that is opened at the first call. Peers connect to it. */
  public Worker worker() {
    if (worker == null) {
      worker = newFabric().newWorker();
    }
    return worker;
  }

  /** Two connected workers on two new fabrics, both driven by this thread. */
  public Pair pair() {
    return pair(newFabric().newWorker(), newFabric().newWorker());
  }

  /** Connects two workers of this thread, once more if they are connected already. */
  public Pair pair(Worker a, Worker b) {
    return own(Pair.connect(a, b));
  }

  /** Connects {@link #worker} to a peer with its own fabric, which runs a script on a thread. */
  public Peer peerThread(Script script) {
    return adopt(Peer.onThread(setup, script));
  }

  /** Connects {@link #worker} to a peer that runs a script in a JVM that other tests share. */
  public Peer peerJvm(Script script) {
    return peerJvm(sharedJvm(), ANY_PORT, script);
  }

  /** As {@link #peerJvm(Script)}, in a given JVM, which listens on a given address. */
  public Peer peerJvm(Jvm jvm, String listenOn, Script script) {
    return adopt(Peer.inJvm(jvm, setup, listenOn, script));
  }

  /** Borrows an idle JVM. It goes back to other tests only if it lives and this one passes. */
  public Jvm sharedJvm() {
    Jvm jvm = Jvm.borrow();
    children.add(jvm.process());
    own(jvm::giveBack);
    return jvm;
  }

  /** Starts a JVM for this test alone. */
  public Jvm newJvm(Launch launch) {
    Jvm jvm = own(new Jvm(launch));
    children.add(jvm.process());
    return jvm;
  }

  /** Moves the rest of a test to another JVM, where it has a rig with the same options. */
  public void runIn(Jvm jvm, Body body) {
    String name = transport;
    Setup options = setup;
    jvm.run(
        () -> {
          Rig rig = new Rig(name);
          rig.setup = options;
          rig.run(body);
        });
  }

  /** Starts a program for this test alone, such as {@link Launch#main}. */
  public Child start(ProcessBuilder program) {
    Child child = own(new Child(program, line -> false));
    children.add(child);
    return child;
  }

  /** Makes a folder that is deleted after the test. */
  public Path newFolder() {
    try {
      Path folder = Files.createTempDirectory("jfabric-test");
      own(() -> delete(folder));
      return folder;
    } catch (IOException failed) {
      throw new UncheckedIOException(failed);
    }
  }

  /** Closes something after the test, the newest first. */
  public <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  void run(Body body) throws Exception {
    try {
      body.run(this);
      peers.forEach(Peer::join);
      for (AutoCloseable next = owned.poll(); next != null; next = owned.poll()) {
        next.close();
      }
    } catch (Exception | Error failed) {
      abandon(failed);
      throw failed;
    }
  }

  /** Cleans up after a failure, and adds to it what the peers have to say. */
  private void abandon(Throwable failure) {
    peers.forEach(peer -> peer.explain(failure));
    killChildren(failure);
    for (AutoCloseable next = owned.poll(); next != null; next = owned.poll()) {
      try {
        next.close();
      } catch (Exception | AssertionError alsoFailed) {
        failure.addSuppressed(alsoFailed);
      }
    }
  }

  void killChildren(Throwable failure) {
    for (Child child : children) {
      child.kill();
      if (!child.output().isBlank()) {
        failure.addSuppressed(new AssertionError(child.report()));
      }
    }
    children.clear();
  }

  private Peer adopt(Peer peer) {
    Worker mine = worker();
    peers.add(own(peer));
    peer.connect(mine);
    return peer;
  }

  private static void delete(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }
}
