package io.jfabric.tests.observability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.messaging.Duo;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

class FlightRecorderTest {
  @OnTransports(once = true)
  void connectingIsRecordedHoweverItEnds(Rig rig) throws IOException {
    Worker client = rig.newFabric().newWorker("caller");
    Listener listener = rig.worker().listen(Rig.ANY_PORT);
    Socket closed = rig.own(new Socket());
    closed.bind(new InetSocketAddress("127.0.0.1", 0));
    Recording recording = start(rig);

    client.connect(listener.address());
    assertThatThrownBy(() -> client.connect("127.0.0.1:" + closed.getLocalPort()))
        .isInstanceOf(UnavailableException.class);

    List<RecordedEvent> events = stop(rig, recording, "Connect");
    assertThat(events).hasSize(2).allMatch(event -> event.getString("worker").equals("caller"));
    assertThat(events.get(0).getString("peer")).endsWith(":" + listener.address().getPort());
    assertThat(events.get(0).getString("transport")).isEqualTo(rig.transport());
    assertThat(events.get(0).getString("failure")).isEmpty();
    assertThat(events.get(0).getDuration()).isPositive();
    assertThat(events.get(1).getString("failure")).contains("Cannot connect");
  }

  @OnTransports(once = true)
  void lossIsRecordedAndAnOrderlyCloseIsNot(Rig rig) throws IOException {
    Pair orderly = rig.pair();
    Pair broken = rig.pair();
    Recording recording = start(rig);

    orderly.finish(orderly.a().endpoint().startClose(Duration.ofMinutes(1)));
    orderly.pollUntil(() -> orderly.b().worker().stats().endpoints() == 0);
    broken.a().endpoint().abort();
    broken.pollUntil(() -> broken.b().worker().stats().endpoints() == 0);

    assertThat(stop(rig, recording, "PeerLost"))
        .singleElement()
        .satisfies(
            event -> {
              assertThat(event.getString("worker")).isEqualTo(broken.b().worker().name());
              assertThat(event.getString("reason")).contains("lost");
            });
  }

  @OnTransports(once = true)
  void sendThatWaitsIsSlowAndAReceiveThatWaitsIsNot(Rig rig) throws IOException {
    Pair patient = rig.set(Option.SLOW_OPERATION, Duration.ofHours(1)).pair();
    Pair pair = rig.set(Option.SLOW_OPERATION, Duration.ofMillis(100)).pair();
    Recording recording = start(rig);

    for (Pair each : List.of(patient, pair)) {
      Worker worker = each.a().worker();
      Region large = worker.fabric().allocate(16 << 20);
      Request receive = worker.receive(new byte[1], Match.tag(1));
      Request send = each.a().endpoint().stream().send(large);
      each.pollUntil(() -> send.describe().matches(".*age ([2-9]\\d\\d|\\d{4,}) ms.*"));
      send.deadline(Duration.ZERO);
      receive.cancel();
      each.finish(send);
      each.finish(receive);
    }

    assertThat(stop(rig, recording, "SlowOperation"))
        .singleElement()
        .satisfies(
            event -> {
              assertThat(event.getString("worker")).isEqualTo(pair.a().worker().name());
              assertThat(event.getString("operation")).isEqualTo("stream send");
              assertThat(event.getLong("bytes")).isEqualTo(16 << 20);
              assertThat(event.getDuration("age")).isGreaterThanOrEqualTo(Duration.ofMillis(200));
              assertThat(event.getString("failure")).isNotEmpty();
            });
  }

  /** Else an operation of a microsecond could seem as old as the default limit. */
  @OnTransports(once = true)
  void agesGrowInSmallStepsDuringARecording(Rig rig) {
    start(rig);
    Worker worker = rig.worker();
    Request receive = worker.receive(new byte[1], Match.tag(1));
    long[] last = {0};

    Polling.until(
        () -> {
          long age = Long.parseLong(receive.describe().replaceAll("(?s).*age (\\d+) ms.*", "$1"));
          long step = age - last[0];
          last[0] = age;
          return step > 0 && step < 50;
        },
        worker);
  }

  @OnTransports(only = "tcp")
  void registrationIsRecordedWithItsCaller(Rig rig) throws IOException {
    Fabric fabric = rig.newFabric();
    fabric.allocate(64).close();
    Recording recording = start(rig);

    fabric.allocate(64).close();
    fabric.register(ByteBuffer.allocateDirect(1 << 20)).close();

    assertThat(stop(rig, recording, "Registration"))
        .singleElement()
        .satisfies(
            event -> {
              assertThat(event.getLong("bytes")).isBetween(1L << 20, 2L << 20);
              assertThat(event.getBoolean("succeeded")).isTrue();
              assertThat(event.getStackTrace().getFrames())
                  .anyMatch(
                      frame ->
                          frame
                              .getMethod()
                              .getName()
                              .equals("registrationIsRecordedWithItsCaller"));
            });
  }

  @OnTransports(once = true)
  void railThatEndsIsRecordedWithWhatIsLeft(Rig rig) throws IOException {
    Duo duo = Duo.of(rig, 2);
    Recording recording = start(rig);

    duo.toB().restart();

    List<RecordedEvent> events = stop(rig, recording, "RailFailover");
    assertThat(events).extracting(event -> event.getInt("connectionsLeft")).containsExactly(1, 0);
    assertThat(events.get(0).getString("rail")).isEqualTo(duo.a().rails().get(0).name());
    assertThat(events.get(0).getString("reason")).contains("restart");
  }

  @OnTransports(once = true)
  void withoutARecordingNoEventClassIsLoadedAndTheModuleIsNotNeeded(Rig rig) {
    for (String modules : List.of("java.se,jdk.unsupported", "java.se,jdk.unsupported,jdk.jfr")) {
      Launch launch = Launch.java().flags("--limit-modules", modules, "-Xlog:class+load");

      String loaded = rig.start(launch.main(Unobserved.class, rig.transport())).awaitSuccess();

      assertThat(loaded)
          .contains("io.jfabric.internal.support.Recorder")
          .doesNotContain("jdk.jfr.Event");
    }
  }

  /** Passes each place at which the core would make an event. */
  static final class Unobserved {
    public static void main(String[] arguments) {
      try (Fabric fabric =
              Setup.of(arguments[0]).with(Option.SLOW_OPERATION, Duration.ZERO).open();
          Worker worker = fabric.newWorker()) {
        Listener listener = worker.listen(Rig.ANY_PORT);
        Endpoint peer = worker.connect(listener.address());
        listener.accept();
        peer.stream().send(fabric.allocate(1 << 20)).await();
        peer.abort();
        Polling.until(() -> worker.stats().peersLost() == 1, worker);
      }
    }
  }

  private static Recording start(Rig rig) {
    Recording recording = rig.own(new Recording());
    recording.start();
    return recording;
  }

  /** The events of one kind that this thread made, in order. */
  private static List<RecordedEvent> stop(Rig rig, Recording recording, String kind)
      throws IOException {
    Path file = rig.newFolder().resolve("events.jfr");
    recording.stop();
    recording.dump(file);
    return RecordingFile.readAllEvents(file).stream()
        .filter(event -> event.getEventType().getName().equals("jfabric." + kind))
        .filter(event -> event.getThread().getJavaThreadId() == Thread.currentThread().getId())
        .toList();
  }
}
