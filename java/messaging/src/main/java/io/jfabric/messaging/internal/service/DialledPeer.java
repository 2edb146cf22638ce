package io.jfabric.messaging.internal.service;

import io.jfabric.AccessDeniedException;
import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.engine.AddressServer;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Whoever listens at an address. While jobs wait, it asks that address again and again, so it finds
 * a restarted server without waiting for the old one to be given up. Given a messenger's own
 * address, it asks nobody, and stays with that messenger. For its loop's thread, except as a {@link
 * io.jfabric.messaging.ServicePeer}.
 */
final class DialledPeer extends Submitter {
  private static final long REVIEW_NANOS = 10_000_000;
  private static final long BETWEEN_ASKING = 100_000_000;

  /** How long a silent session is trusted once its address has shown the same server. */
  private static final long TRUST_NANOS = 500_000_000;

  /** One attempt gets this part of the connect timeout, since TCP repeats a lost SYN too slowly. */
  private static final int ATTEMPTS = 16;

  private final String address;
  private final @Nullable MessengerAddress only;
  private final Set<Job<?>> waiting = new LinkedHashSet<>();
  private final Timer reviewer =
      new Timer() {
        @Override
        public void expire() {
          loop.engine.later(DialledPeer.this::review);
        }
      };

  private @Nullable SharedPeer current;
  private @Nullable Throwable lastFailure;
  private long askAt = System.nanoTime();
  private long trustedUntil = askAt;
  private boolean asking;
  private boolean closed;

  private DialledPeer(ServiceLoop loop, String address, @Nullable MessengerAddress only) {
    super(loop);
    this.only = only;
    this.address = address;
  }

  static DialledPeer start(ServiceLoop loop, String address, @Nullable MessengerAddress only) {
    DialledPeer peer = new DialledPeer(loop, address, only);
    loop.tell(peer::ask);
    return peer;
  }

  @Override
  void offer(Job<?> job) {
    if (closed) {
      job.fail(new IllegalStateException("This side has closed " + this + ". Connect again."));
    } else if (waiting.isEmpty() && isReady()) {
      job.start(Objects.requireNonNull(current));
    } else if (waiting.size() >= loop.maxPending) {
      job.fail(
          new BackPressureException(
              "%s operations wait for a connection to %s (%s).%s"
                  .formatted(waiting.size(), this, MessengerOptions.MAX_PENDING, obstacle())));
    } else {
      waiting.add(job);
      loop.connecting.add(this);
      review();
    }
  }

  @Override
  void withdraw(Job<?> job) {
    waiting.remove(job);
  }

  @Override
  String obstacle() {
    return lastFailure == null ? " It has not answered." : " " + lastFailure.getMessage();
  }

  void failWaiting(Throwable why) {
    while (!waiting.isEmpty()) {
      takeFirst().fail(why);
    }
  }

  @Override
  public void close() {
    loop.tell(
        () -> {
          closed = true;
          failWaiting(new CancelledException("This side has closed " + this + "."));
          replace(null);
        });
  }

  @Override
  public String toString() {
    return Text.quote(address);
  }

  private boolean isReady() {
    if (only != null) {
      // The session queues its own operations, and fails them when it is lost.
      return current != null && !current.session.isClosing();
    }
    return current != null
        && current.session.isConnected()
        && (!current.session.isSilent() || System.nanoTime() - trustedUntil < 0);
  }

  private void review() {
    while (!waiting.isEmpty()) {
      if (isReady()) {
        takeFirst().start(Objects.requireNonNull(current));
      } else if (System.nanoTime() - waiting.iterator().next().submitted > loop.connectNanos) {
        String time = Units.duration(Duration.ofNanos(loop.connectNanos));
        String text = "No connection to %s within %s (%s).%s";
        takeFirst()
            .fail(
                new UnavailableException(
                    text.formatted(this, time, Option.CONNECT_TIMEOUT, obstacle()),
                    "",
                    0,
                    lastFailure));
      } else {
        ask();
        loop.engine.deadlines.scheduleByLatest(reviewer, REVIEW_NANOS);
        return;
      }
    }
    loop.connecting.remove(this);
  }

  private Job<?> takeFirst() {
    Job<?> first = waiting.iterator().next();
    waiting.remove(first);
    return first;
  }

  private void ask() {
    if (only != null && !loop.isStopping()) {
      replace(share(only).use());
    } else if (!asking && System.nanoTime() - askAt >= 0 && !loop.isStopping()) {
      var unused =
          AddressServer.ask(address, Duration.ofNanos(loop.connectNanos / ATTEMPTS))
              .whenComplete((found, failure) -> loop.tell(() -> answered(found, failure)));
      asking = true;
    }
  }

  private void answered(@Nullable MessengerAddress found, @Nullable Throwable failure) {
    asking = false;
    askAt = System.nanoTime() + BETWEEN_ASKING;
    if (closed) {
      return;
    }
    if (found == null) {
      lastFailure = failure instanceof CompletionException ? failure.getCause() : failure;
    } else if (current != null && current.session.isOpen() && current.session.isOf(found)) {
      trustedUntil = System.nanoTime() + TRUST_NANOS;
    } else {
      dial(found);
    }
    review();
  }

  private void dial(MessengerAddress found) {
    SharedPeer shared = share(found);
    replace(shared.use());
    // Behind a balancer each answer may name another server, so this one gets its chance first.
    askAt = System.nanoTime() + loop.connectNanos / ATTEMPTS;
    shared
        .session
        .connected()
        .onComplete(
            connection -> {
              FabricException failure = connection.failure();
              if (shared.equals(current)) {
                lastFailure = failure;
                askAt = System.nanoTime() + BETWEEN_ASKING;
                if (failure instanceof AccessDeniedException) {
                  failWaiting(failure);
                }
                review();
              }
            });
  }

  private SharedPeer share(MessengerAddress found) {
    return loop.share(loop.engine.peer(found));
  }

  private void replace(@Nullable SharedPeer next) {
    if (current != null) {
      current.release();
    }
    current = next;
  }
}
