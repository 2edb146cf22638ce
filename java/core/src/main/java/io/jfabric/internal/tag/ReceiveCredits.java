package io.jfabric.internal.tag;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionListener;
import io.jfabric.internal.connection.ConnectionTable;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.connection.SendCredit;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.support.Timers;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Buffering;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the tagged messages that wait in a worker's library, by the credit that senders get.
 *
 * <p>A received message does not name its sender. Senders report what they have sent, and the
 * difference to what was received is the backlog. While that is below half the budget, credit is
 * open to any tag, and a message costs one subtraction here.
 *
 * <p>Above that, credit is bound to the tag that a sender asks for. A receive of that tag then pays
 * the sender's debt, which tells a peer that floods from one whose messages are received. A sender
 * waits when its debt is three times what is left of the budget, but never with a small debt.
 */
public final class ReceiveCredits extends Timer {

  private static final long REVIEW_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private final WorkerConfig config;
  private final Timers timers;
  private final NativeMemory raw;
  private final ConnectionTable connections;
  private final Buffering buffering;
  private final long budget;
  private final long least;
  private final Map<Long, TagAccount> accounts = new HashMap<>();
  private final Map<Connection, Sender> senders = new HashMap<>();
  private final Set<Sender> waiting = new LinkedHashSet<>();

  /** Reported less received. Messages are often received first, so it can be negative. */
  private long backlog;

  /** The credit that senders hold, and the sum of their debts. */
  private long outstanding;

  private long owed;
  private boolean rationing;
  private boolean warned;
  private volatile boolean overfull;

  /** One endpoint's credit, as this side knows it. */
  private final class Sender implements ConnectionListener {
    private final Connection connection;
    private final Set<Debt> debts = new LinkedHashSet<>(2);
    private long open;
    private long bound;
    private @Nullable TagAccount boundTo;
    private long debt;
    private long wantedTag;
    private boolean served;

    /** What large messages cost that may still wait at the sender, and go if it does. */
    private long unfinished;

    private Sender(Connection connection) {
      this.connection = connection;
    }

    /** The peer's messages stay, and count as backlog until they are received. */
    @Override
    public void closed(FabricException cause, boolean orderly) {
      senders.remove(connection);
      waiting.remove(this);
      endBound(this, 0);
      List.copyOf(debts).forEach(owing -> reduce(owing, owing.amount));
      outstanding -= open;
      backlog -= unfinished;
      review();
    }
  }

  /** The messages of one tag that were sent on bound credit. */
  private static final class TagAccount {
    final long tag;
    final Set<Debt> debts = new LinkedHashSet<>(2);

    /** The most that senders may yet report, and what was received ahead of their reports. */
    long unreported;

    long prepaid;

    TagAccount(long tag) {
      this.tag = tag;
    }
  }

  private static final class Debt {
    final Sender sender;
    final TagAccount account;
    long amount;

    Debt(Sender sender, TagAccount account, long amount) {
      this.sender = sender;
      this.account = account;
      this.amount = amount;
    }
  }

  public ReceiveCredits(
      WorkerConfig config, Timers timers, NativeMemory raw, ConnectionTable connections) {
    this.config = config;
    this.timers = timers;
    this.raw = raw;
    this.connections = connections;
    buffering = config.limits.buffering;
    budget = Math.min(config.option(Option.WORKER_MAX_UNRECEIVED), buffering.capacity());
    least = SendCredit.least(buffering);
  }

  /** A message has left the library. */
  void received(long tag, long length) {
    long cost = buffering.cost(length);
    backlog -= cost;
    if (rationing) {
      pay(tag, cost);
    }
  }

  /** Acts on a sender's report, which may ask for more credit for a tag. */
  public void reported(Connection from, IncomingMessage frame, boolean wantsMore, long tag) {
    if (frame.headerLength >= Link.REPORT_HEADER) {
      long at = frame.header + Link.HEADER;
      count(from, raw.getLong(at), raw.getLong(at + Long.BYTES), raw.getLong(at + 2 * Long.BYTES));
      if (wantsMore) {
        requested(from, tag);
      }
    }
  }

  /** A sender tells what it has spent, and how much of that its library has not finished. */
  private void count(Connection from, long spentOpen, long spentBound, long unfinished) {
    if ((spentOpen | spentBound | unfinished) < 0
        || Math.max(unfinished, Math.max(spentOpen, spentBound)) > SendCredit.LARGEST_AMOUNT) {
      from.markFailed(Failures.misbehaved(from, "it reported messages that cannot be"), 0);
      return;
    }
    Sender sender = senderOf(from);
    // C peers and the last messages of lost ones are received, and never reported.
    long mostAhead = outstanding + connections.count() * (least + largestCost());
    backlog = Math.max(backlog + spentOpen + spentBound, -mostAhead);
    long used = Math.min(sender.open, spentOpen);
    sender.open -= used;
    outstanding -= used;
    sender.unfinished = unfinished;
    endBound(sender, spentBound);
    if (backlog > 2 * budget && !overfull) {
      overfull = true;
      rationing = true;
      Log.warn(
          "Worker %s holds about %s of tagged messages that no receive has matched, which is twice its %s. Peers that have gone may have left them. It accepts no connection until some are received, for example with Match.any()."
              .formatted(config.label, Units.size(backlog), Option.WORKER_MAX_UNRECEIVED));
    }
  }

  /**
   * Whether a new connection must be refused. Each may leave a few messages beyond the budget, and
   * nothing else bounds their sum. Any thread may call it.
   */
  public boolean isOverfull() {
    return overfull;
  }

  /** A sender that has just reported asks for more, and names the tag of its next message. */
  private void requested(Connection from, long tag) {
    Sender sender = senderOf(from);
    sender.wantedTag = tag;
    if (!serve(sender)) {
      waiting.add(sender);
      rationing = true;
      warn(from);
    }
  }

  @Override
  public void expire() {
    waiting.removeIf(this::serve);
    rationing = overfull || !waiting.isEmpty() || !accounts.isEmpty();
  }

  private boolean serve(Sender sender) {
    long held = Math.max(0, backlog);
    if (held < budget / 2 && sender.debt <= least) {
      // Most connections never ask twice, so first credits leave half of the room to the others.
      long free = budget / 2 - held - outstanding;
      long share = sender.served ? free / 4 : (free - budget / 4) / 16;
      long amount = Math.max(least, Math.min(share, budget / 16));
      sender.served = true;
      sender.open += amount;
      outstanding += amount;
      sender.connection.link.send(Link.TAG_CREDIT, amount);
      return true;
    }
    long room = budget - Math.max(held, budget / 2 + owed) - outstanding - sender.debt / 3;
    if (room < least && sender.debt > least) {
      return false;
    }
    TagAccount account = accounts.computeIfAbsent(sender.wantedTag, TagAccount::new);
    rationing = true;
    sender.bound = Math.max(least, Math.min(room / 8, budget / 64));
    sender.boundTo = account;
    account.unreported += sender.bound + largestCost();
    outstanding += sender.bound;
    sender.connection.link.send(Link.TAG_CREDIT_BOUND, sender.bound);
    return true;
  }

  /** Turns what was spent of a bound credit into debt, and takes back the rest. */
  private void endBound(Sender sender, long spent) {
    TagAccount account = sender.boundTo;
    if (account == null) {
      return;
    }
    long paid = Math.min(spent, account.prepaid);
    account.unreported -= sender.bound + largestCost();
    account.prepaid = Math.min(account.prepaid - paid, account.unreported);
    outstanding -= sender.bound;
    sender.boundTo = null;
    if (spent > paid) {
      Debt debt = new Debt(sender, account, spent - paid);
      account.debts.add(debt);
      sender.debts.add(debt);
      sender.debt += debt.amount;
      owed += debt.amount;
    }
    closeIfSettled(account);
  }

  /** Messages of one tag match in the order of their arrival, so the oldest debt comes first. */
  private void pay(long tag, long cost) {
    TagAccount account = accounts.get(tag);
    if (account != null) {
      long left = cost;
      while (left > 0 && !account.debts.isEmpty()) {
        Debt oldest = account.debts.iterator().next();
        long part = Math.min(left, oldest.amount);
        reduce(oldest, part);
        left -= part;
      }
      account.prepaid = Math.min(account.prepaid + left, account.unreported);
    }
    review();
  }

  private void reduce(Debt debt, long amount) {
    debt.amount -= amount;
    debt.sender.debt -= amount;
    owed -= amount;
    if (debt.amount == 0) {
      debt.sender.debts.remove(debt);
      debt.account.debts.remove(debt);
      closeIfSettled(debt.account);
    }
  }

  private void closeIfSettled(TagAccount account) {
    if (account.unreported == 0 && account.debts.isEmpty()) {
      accounts.remove(account.tag);
    }
  }

  private void review() {
    if (overfull && backlog <= budget + budget / 2) {
      overfull = false;
    }
    rationing = overfull || !waiting.isEmpty() || !accounts.isEmpty();
    if (!waiting.isEmpty() && !isScheduled()) {
      timers.schedule(this, REVIEW_NANOS);
    }
  }

  private long largestCost() {
    return buffering.cost(buffering.eagerLimit());
  }

  private Sender senderOf(Connection connection) {
    Sender sender = senders.get(connection);
    if (sender == null) {
      sender = new Sender(connection);
      senders.put(connection, sender);
      connection.addListener(sender);
    }
    return sender;
  }

  /** A program that waits for a later message of that peer now hangs, and this says why. */
  private void warn(Connection from) {
    if (!warned) {
      warned = true;
      Log.warn(
          "Worker %s holds about %s of tagged messages that no receive has matched, from present or earlier peers, so the sends of %s wait until some are received. The bound is the option %s."
              .formatted(
                  config.label,
                  Units.size(Math.max(backlog, owed)),
                  from.name,
                  Option.WORKER_MAX_UNRECEIVED));
    }
  }
}
