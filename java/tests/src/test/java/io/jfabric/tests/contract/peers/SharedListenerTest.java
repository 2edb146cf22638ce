package io.jfabric.tests.contract.peers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jfabric.AccessDeniedException;
import io.jfabric.ConnectionRequest;
import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.SharedListener;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

class SharedListenerTest {
  private static final InetSocketAddress ANY_PORT = new InetSocketAddress("127.0.0.1", 0);

  @OnTransports
  void onePortServesSeveralWorkersInAnyOrder(Rig rig) {
    Door door = new Door(rig.newFabric().newWorker());
    Worker[] servers = {door.worker, door.worker.fabric().newWorker()};
    List<Endpoint> clients = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      clients.add(door.knock(rig.worker()));
    }

    for (int i = 3; i >= 0; i--) {
      Endpoint accepted = servers[i % 2].accept(door.requests.get(i));

      Pair.assertDelivers(clients.get(i), servers[i % 2]);
      Pair.assertDelivers(accepted, rig.worker());
      assertThat(accepted.localAddress()).isEqualTo(door.listener.address());
      assertThat(accepted.remoteAddress()).isNotNull().isEqualTo(clients.get(i).localAddress());
    }
  }

  @OnTransports(once = true)
  void clientIsAdmittedBeforeItIsAcceptedAndOutlivesTheListener(Rig rig) {
    Door door = new Door(rig.newFabric().newWorker());
    Endpoint client = door.knock(rig.worker());
    AtomicInteger admissions = new AtomicInteger();

    client.onAdmitted(admissions::incrementAndGet);
    Polling.until(() -> admissions.get() == 1, rig.worker());
    assertThat(client.connected().isFinished()).isFalse();
    door.listener.close();
    door.worker.accept(door.requests.get(0));

    Pair.assertDelivers(client, door.worker);
    assertThat(admissions).hasValue(1);
  }

  @OnTransports(once = true)
  void requestIsAnsweredOnceAndByItsOwnFabric(Rig rig) {
    Door door = new Door(rig.newFabric().newWorker());
    Endpoint client = door.knock(rig.worker());
    ConnectionRequest request = door.requests.get(0);

    assertThatIllegalArgumentException().isThrownBy(() -> rig.worker().accept(request));
    request.reject();

    assertThatIllegalStateException().isThrownBy(() -> door.worker.accept(request));
    assertThat(failureOf(client)).hasMessageContaining("rejected");
  }

  @OnTransports(once = true)
  void unansweredRequestsAreBoundedAndExpire(Rig rig) {
    Worker client = rig.worker();
    rig.set(Option.LISTEN_BACKLOG, 1).set(Option.CONNECT_TIMEOUT, Suite.seconds(2));
    Door door = new Door(rig.newFabric().newWorker());
    Endpoint first = door.knock(client);

    Worker hasty = rig.set(Option.CONNECT_TIMEOUT, Suite.millis(500)).newFabric().newWorker();
    assertThat(failureOf(hasty.startConnect(door.listener.address()))).hasMessageContaining("full");
    assertThat(door.requests.get(0).isPending()).isTrue();
    assertThat(failureOf(first)).hasMessageContaining("accepted in time");
    Polling.until(() -> !door.requests.get(0).isPending());
    assertThat(failureOf(door.worker.accept(door.requests.get(0))))
        .isInstanceOf(UnavailableException.class);
    door.knock(client);
  }

  @OnTransports(once = true)
  void peerBeyondTheBacklogWaitsUntilAnotherIsAnswered(Rig rig) {
    Worker client = rig.worker();
    Door door = new Door(rig.set(Option.LISTEN_BACKLOG, 1).newFabric().newWorker());
    door.knock(client);
    Endpoint second = client.startConnect(door.listener.address());
    Polling.during(Suite.millis(100), client, door.worker);
    assertThat(door.requests).hasSize(1);

    door.requests.get(0).reject();
    Polling.until(() -> door.requests.size() == 2, door.worker);

    door.worker.accept(door.requests.get(1));
    Pair.assertDelivers(second, door.worker);
  }

  @OnTransports(once = true)
  void onlyAPeerWithTheKeyIsAdmitted(Rig rig) {
    Door door = new Door(withKey(rig, "the key of this cluster"));
    Worker stranger = withKey(rig, "the key of another cluster");

    assertThat(failureOf(stranger.startConnect(door.listener.address())))
        .isInstanceOf(AccessDeniedException.class);
    Endpoint member = door.knock(withKey(rig, "the key of this cluster"));

    assertThat(door.requests).hasSize(1);
    door.worker.accept(door.requests.get(0));
    Pair.assertDelivers(member, door.worker);
  }

  @OnTransports(once = true)
  void clientConnectsFromTheAddressThatItNames(Rig rig) {
    Door door = new Door(rig.newFabric().newWorker());
    InetSocketAddress target = door.listener.address();
    InetSocketAddress from = new InetSocketAddress("127.0.0.2", 0);

    rig.worker().startConnect(target, from);
    Polling.until(() -> !door.requests.isEmpty(), door.worker);

    assertThat(door.requests.get(0).remoteAddress().getAddress()).isEqualTo(from.getAddress());
    assertThat(failureOf(rig.worker().startConnect(target, target)))
        .hasCauseInstanceOf(BindException.class);
  }

  private static Worker withKey(Rig rig, String key) {
    return rig.own(rig.setup().builder().key(key.getBytes(UTF_8)).open()).newWorker();
  }

  private static FabricException failureOf(Endpoint endpoint) {
    Polling.until(endpoint.connected()::isFinished, endpoint.worker());
    return endpoint.connected().failure();
  }

  private static final class Door {
    final List<ConnectionRequest> requests = new ArrayList<>();
    final Worker worker;
    final SharedListener listener;

    Door(Worker worker) {
      this.worker = worker;
      listener = worker.listenShared(ANY_PORT, requests::add);
    }

    Endpoint knock(Worker client) {
      int before = requests.size();
      Endpoint endpoint = client.startConnect(listener.address());
      Polling.until(() -> requests.size() > before, worker);
      return endpoint;
    }
  }
}
