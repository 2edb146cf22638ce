package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Atomic;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.ZeroCopy;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Clients of a {@link ChurnServer} that start every kind of operation, and leave in the middle. */
final class ChurnClients {
  private static final int LARGE = ChurnServer.LARGE;
  private static final int ROUNDS_PER_MESSENGER = 16;

  private final Fabric fabric;
  private final ChurnServer.Entrance server;
  private final Random random;
  private final List<Client> clients = new ArrayList<>();
  private final List<String> faults = new ArrayList<>();
  private final byte[] address;

  private enum Way {
    CLOSE,
    ABORT,
    DEADLINE,
    /** Until its process is killed or stopped. */
    STAY
  }

  private ChurnClients(Setup setup, ChurnServer.Entrance server, long seed) throws IOException {
    fabric = setup.open();
    this.server = server;
    random = new Random(seed);
    try (Socket directory = new Socket("127.0.0.1", server.port())) {
      address = directory.getInputStream().readAllBytes();
    }
  }

  /**
   * Runs rounds of so many clients at once. Those of the last are in full flight when it prints
   * {@code ready}, and go on until the process ends. If it {@code stopsItself}, it does so there,
   * between two polls.
   */
  static boolean run(
      Setup setup,
      ChurnServer.Entrance server,
      int width,
      int rounds,
      long seed,
      boolean stopsItself)
      throws IOException, InterruptedException {
    ChurnClients all = new ChurnClients(setup, server, seed);
    for (int index = 0; index < width; index++) {
      all.clients.add(all.new Client());
    }
    for (int round = 1; round <= rounds; round++) {
      all.round(round, round == rounds);
    }
    System.out.println("ready");
    if (stopsItself) {
      assertThat(new ProcessBuilder("sh", "-c", "kill -s STOP $PPID").start().waitFor()).isZero();
    }
    while (!Thread.currentThread().isInterrupted()) {
      all.until(() -> all.clients.stream().anyMatch(Client::isIdle));
      all.clients.stream().filter(Client::isIdle).forEach(Client::load);
    }
    return true;
  }

  private void round(int number, boolean last) {
    for (int index = 0; index < clients.size(); index++) {
      clients.get(index).arrive(last ? Way.STAY : Way.values()[(number + index) % 3]);
    }
    until(() -> clients.stream().filter(Client::step).count() == clients.size());
    assertThat(faults).isEmpty();
    if (!last && number % ROUNDS_PER_MESSENGER == 1) {
      clients.remove(0).closeInFlight();
      clients.add(new Client());
    }
  }

  private void until(BooleanSupplier condition) {
    Duo.pollUntil(
        condition, clients.stream().map(each -> each.messenger).toArray(Messenger[]::new));
  }

  /** One messenger, which is a new peer of the server's in each round. */
  private final class Client {
    private final Messenger messenger = Messenger.over(List.of(fabric));
    private final ZeroCopy zeroCopy = ZeroCopy.of(messenger);
    private final Region source = ChurnServer.filled(messenger, LARGE);
    private final Region scratch = messenger.allocate(LARGE);
    private final List<Operation> operations = new ArrayList<>();
    private @Nullable Peer peer;
    private Way way = Way.STAY;
    private long leaveAtBytes;
    private boolean engaged;
    private boolean leaving;

    Client() {
      zeroCopy.onParcel(ChurnServer.DATA, parcel -> parcel.attachments().forEach(this::check));
      messenger.onMessage(ChurnServer.GRANT, this::onGrant);
    }

    void arrive(Way how) {
      way = how;
      engaged = false;
      leaving = false;
      leaveAtBytes = random.nextInt(2 * LARGE);
      operations.clear();
      Peer fresh = messenger.peer(address);
      peer = fresh;
      fresh.sendMessage(ChurnServer.ENGAGE, new byte[0]);
      for (int kind = 0; kind < 2; kind++) {
        Region buffer = messenger.allocate(LARGE);
        Operation receive =
            kind == 0 ? fresh.receive(buffer, 1) : fresh.stream().receiveAll(buffer);
        operations.add(receive.onComplete(ended -> received(ended.failure(), buffer)));
      }
      operations.add(fresh.send(source, 1));
      operations.add(fresh.stream().send(source));
      fresh.send(source.slice(0, 50_000), 2); // Nobody receives it.
      load();
    }

    void load() {
      Peer to = Objects.requireNonNull(peer);
      long key = server.sharedWindow();
      operations.add(to.sendMessage(ChurnServer.DATA, source.slice(0, 100_000)));
      operations.add(to.put(source, key, 0));
      operations.add(to.get(scratch, key, 0));
      operations.add(to.atomicLong(Atomic.FETCH_ADD, key, LARGE, 1));
      operations.add(to.request(ChurnServer.ECHO, source, scratch, Suite.patience()));
      operations.add(to.sendMessage(ChurnServer.DATA, source));
      zeroCopy.send(to, ChurnServer.DATA, new byte[100], List.of(source));
    }

    /** Whether it is time for more operations. */
    boolean isIdle() {
      operations.removeIf(Operation::isFinished);
      return operations.size() < 4 && Objects.requireNonNull(peer).isOpen();
    }

    /** Leaves when its moment has come; true when it has no more to do in this round. */
    boolean step() {
      Peer to = Objects.requireNonNull(peer);
      if (!leaving && !to.isOpen()) {
        throw new AssertionError("The server dropped a client. " + to.describe());
      }
      if (!leaving && engaged && moved() >= leaveAtBytes) {
        leaving = true;
        switch (way) {
          case CLOSE -> to.connected().onComplete(inPoll -> to.close());
          case ABORT -> to.abort();
          case DEADLINE -> {
            operations.stream().skip(random.nextInt(4)).forEach(op -> op.deadline(Duration.ZERO));
            to.flush().onComplete(flushed -> to.close());
          }
          case STAY -> {}
        }
      }
      return leaving
          && (way == Way.STAY
              || (messenger.peers().isEmpty()
                  && operations.stream().allMatch(Operation::isFinished)));
    }

    void closeInFlight() {
      arrive(Way.STAY);
      Duo.pollUntil(this::step, messenger);
      messenger.close();
      assertThat(operations).allMatch(Operation::isFinished);
      zeroCopy.close();
      source.close();
      scratch.close();
    }

    private long moved() {
      return operations.stream().mapToLong(Operation::length).sum();
    }

    private void onGrant(Message message) {
      engaged = true;
      if (message.sender().isOpen()) {
        Region buffer = messenger.allocate(LARGE);
        RemoteDescriptor grant = RemoteDescriptor.parse(message.payload().toByteArray());
        zeroCopy
            .get(zeroCopy.descriptor(buffer).create(), grant)
            .onComplete(ended -> received(ended.failure(), buffer));
      }
    }

    private void received(@Nullable FabricException failure, Region buffer) {
      try (buffer) {
        if (failure == null) {
          check(buffer);
        }
      }
    }

    private void check(Slice bytes) {
      try {
        Pattern.assertAll(bytes, ChurnServer.FILL);
      } catch (AssertionError wrong) {
        faults.add(String.valueOf(wrong.getMessage()));
      }
    }
  }
}
