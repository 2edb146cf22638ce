package io.jfabric.tests.properties;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.Atomic;
import io.jfabric.Endpoint;
import io.jfabric.Grant;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TransferList;
import io.jfabric.tests.harness.Pattern;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts, gets, lists of them and fetch-adds on granted windows, which their owners revoke or close
 * at any time.
 */
final class OneSidedLoad implements Load {
  private static final int COUNTER_BYTES = 8;
  private static final int[] SIZES = {92, 16_000, 40_000};
  private static final int WINDOWS = 3;
  private static final int[] RANGES = {3, 20, 20, 200};

  /** Too long for a pack. */
  private static final int LONG_RANGE = 33_000;

  /** A counter, then bytes that hold one pattern whenever no write is under way. */
  private static final class Window {
    final Link owner;
    final Region region;
    final int size;
    final Grant grant;
    final Set<Long> fetched = new HashSet<>();
    @Nullable RemoteRegion remote;
    long seed;
    boolean settled = true;
    int readers;
    int adds;
    boolean withdrawn;
    boolean readable = true;

    Window(Link owner, int size, long seed) {
      this.owner = owner;
      this.size = size;
      this.seed = seed;
      region = owner.node.fabric.allocate(COUNTER_BYTES + size);
      region.putLong(0, 0);
      Pattern.fill(region.slice(COUNTER_BYTES, size), seed);
      grant = region.grant(owner.endpoint, Access.READ_WRITE);
    }

    boolean isReadable() {
      return readable && !owner.node.closed;
    }
  }

  private final Ledger ledger;
  private final Random random;
  private final List<Window> windows = new ArrayList<>();

  OneSidedLoad(Ledger ledger, Random random) {
    this.ledger = ledger;
    this.random = random;
  }

  @Override
  public void act(Link link) {
    List<Window> owned = windowsOf(link).filter(window -> !window.withdrawn).toList();
    List<Window> held = windowsOf(link.back()).toList();
    if (held.isEmpty() || random.nextInt(6) == 0) {
      if (owned.size() == WINDOWS) {
        withdraw(owned.get(0));
      } else if (link.isOpen()) {
        windows.add(new Window(link, SIZES[random.nextInt(SIZES.length)], random.nextLong()));
      }
      return;
    }
    Window window = held.get(held.size() - 1 - random.nextInt(Math.min(held.size(), WINDOWS + 1)));
    try {
      use(link, window);
    } catch (AccessDeniedException denied) {
      assertThat(window.withdrawn || !link.isHealthy()).as("%s has a cause", denied).isTrue();
      ledger.saw("denied");
    }
  }

  @Override
  public void drain(Node node) {}

  @Override
  public void verify(boolean drained) {
    for (Window window : windows) {
      if (window.isReadable()) {
        assertThat(window.region.getLong(0))
            .isBetween((long) window.fetched.size(), (long) window.adds);
        if (window.settled) {
          Pattern.assertHolds(window.region.slice(COUNTER_BYTES, window.size), window.seed);
        }
      }
    }
  }

  private Stream<Window> windowsOf(Link owner) {
    return windows.stream().filter(window -> window.owner.equals(owner));
  }

  private void withdraw(Window window) {
    Node node = window.owner.node;
    if (random.nextBoolean()) {
      window.withdrawn = true;
      window.readable = false;
      ledger.note("close a granted region of " + window.owner);
      window.region.close();
      return;
    }
    window.withdrawn = true;
    Op revoke = ledger.track("revoke", node, window.owner, window.grant.revoke());
    revoke.then(
        () -> {
          if (revoke.isDone()) {
            window.readable = false;
            node.retire(window.region);
          }
        });
  }

  private void use(Link link, Window window) {
    if (window.remote == null) {
      if (!link.isOpen()) {
        return;
      }
      window.remote = link.endpoint.remoteRegion(window.grant.toBytes());
    }
    RemoteRegion remote = window.remote;
    switch (random.nextInt(12)) {
      case 0 -> {
        window.remote = null;
        remote.close();
      }
      case 1 -> ledger.submit("flush of the worker", link.node, null, link.node.worker::flush);
      case 2, 3, 4 -> fetchAndAdd(link, window, remote);
      case 5, 6, 7 -> {
        if (window.settled) {
          get(link, window, remote, () -> true);
        }
      }
      default -> {
        if (window.settled && window.readers == 0) {
          put(link, window, remote);
        }
      }
    }
  }

  private void put(Link link, Window window, RemoteRegion remote) {
    Endpoint to = link.endpoint;
    long seed = random.nextLong();
    Buffer source = new Buffer(link.node, random, window.size, seed);
    TransferList list = random.nextBoolean() ? null : cut(source);
    if (list != null) {
      for (int index = 0; index < list.size(); index++) {
        Pattern.fill(list.local(index), seed, list.remoteOffset(index) - COUNTER_BYTES);
      }
    }
    Op put =
        list != null
            ? ledger.submit(
                "put-list " + list,
                link.node,
                link,
                () -> to.put(list, remote),
                request -> to.tryPut(request, list, remote))
            : ledger.submit(
                "put " + window.size,
                link.node,
                link,
                () -> to.put(source.region, remote, COUNTER_BYTES),
                request ->
                    to.tryPut(request, source.region, 0, window.size, remote, COUNTER_BYTES));
    source.lendTo(put);
    if (put == null) {
      return;
    }
    window.settled = false;
    window.seed = seed;
    boolean fencing = random.nextBoolean();
    Op flush =
        fencing
            ? ledger.submit("fence", link.node, link, to::fence, to::tryFence)
            : ledger.submit("flush", link.node, link, to::flush, to::tryFlush);
    if (flush == null) {
      return;
    }
    flush.then(
        () -> {
          // Callbacks come in any order, but a put that has run its own may have been reused.
          Request.State state = put.hasEnded() ? put.state : put.request.state();
          if (flush.isDone()) {
            assertThat(state).as("%s before %s", put, flush).isNotEqualTo(Request.State.PENDING);
            window.settled = state == Request.State.DONE;
            if (window.settled && window.isReadable()) {
              Pattern.assertHolds(window.region.slice(COUNTER_BYTES, window.size), seed);
            }
          }
        });
    if (fencing) {
      get(link, window, remote, () -> put.isDone() && flush.isDone());
    }
  }

  private void get(Link link, Window window, RemoteRegion remote, BooleanSupplier isOrdered) {
    Endpoint to = link.endpoint;
    long seed = window.seed;
    Buffer target = new Buffer(link.node, random, window.size, 0);
    TransferList list = random.nextBoolean() ? null : cut(target);
    Op get =
        list != null
            ? ledger.submit(
                "get-list " + list,
                link.node,
                link,
                () -> to.get(list, remote),
                request -> to.tryGet(request, list, remote))
            : ledger.submit(
                "get " + window.size,
                link.node,
                link,
                () -> to.get(target.region, remote, COUNTER_BYTES),
                request ->
                    to.tryGet(request, target.region, 0, window.size, remote, COUNTER_BYTES));
    if (get != null) {
      window.readers++;
      get.then(
          () -> {
            window.readers--;
            if (get.isDone() && target.isOpen() && isOrdered.getAsBoolean()) {
              assertHolds(target.region, list, seed);
            }
          });
    }
    target.lendTo(get);
  }

  /** Few ranges, or more than are under way at once, which lie in reverse order in the buffer. */
  private TransferList cut(Buffer buffer) {
    int usual = 1 + buffer.size / RANGES[random.nextInt(RANGES.length)];
    TransferList.Builder list = TransferList.builder();
    for (int at = 0, size; at < buffer.size; at += size) {
      size =
          Math.min(
              buffer.size - at, random.nextInt(200) == 0 ? LONG_RANGE : random.nextInt(2 * usual));
      list.add(buffer.region.slice(buffer.size - at - size, size), COUNTER_BYTES + at);
    }
    return list.build();
  }

  private static void assertHolds(Region region, @Nullable TransferList list, long seed) {
    if (list == null) {
      Pattern.assertHolds(region, seed);
      return;
    }
    for (int index = 0; index < list.size(); index++) {
      Pattern.assertHolds(list.local(index), seed, list.remoteOffset(index) - COUNTER_BYTES);
    }
  }

  private void fetchAndAdd(Link link, Window window, RemoteRegion remote) {
    Endpoint to = link.endpoint;
    Op add =
        ledger.submit(
            "fetch-add",
            link.node,
            link,
            () -> to.atomicLong(Atomic.FETCH_ADD, remote, 0, 1),
            request -> to.tryAtomicLong(request, Atomic.FETCH_ADD, remote, 0, 1));
    if (add != null) {
      window.adds++;
      add.then(
          () -> {
            if (add.isDone()) {
              assertThat(add.value).isBetween(0L, window.adds - 1L);
              assertThat(window.fetched.add(add.value)).as("%s is new", add.value).isTrue();
            }
          });
    }
  }
}
