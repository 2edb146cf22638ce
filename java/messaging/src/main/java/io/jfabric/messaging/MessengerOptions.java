package io.jfabric.messaging;

import io.jfabric.Option;
import java.time.Duration;

/** A messenger's settings, which are set as every {@link Option} is. Immutable. */
public final class MessengerOptions {
  /** How a rendezvous moves a piece. */
  public enum PieceMode {
    /** {@link #PUT} on RDMA devices, and {@link #SEND} elsewhere. */
    AUTO,
    /** An RDMA write into the receiver's buffer, under a grant for that piece. */
    PUT,
    /** A tagged message into the receiver's buffer, which is faster where RDMA is emulated. */
    SEND
  }

  /** The devices to use. */
  public static final Option<String> RAILS =
      Option.text(
          "messenger.rails",
          "",
          "The devices (rails) to use, as names, globs or CIDR blocks separated by commas."
              + " If empty, all are used.");

  /** The devices to leave out. */
  public static final Option<String> RAILS_EXCLUDE =
      Option.text(
          "messenger.rails.exclude",
          "",
          "The devices to leave out, as names, globs or CIDR blocks separated by commas.");

  /** The bound on rails. */
  public static final Option<Integer> RAILS_MAX =
      Option.count(
          "messenger.rails.max", 1, 32, "8", "The most devices to use. The fastest are chosen.");

  /** Speeds in place of the links' own. */
  public static final Option<String> RAILS_SPEED =
      Option.text(
          "messenger.rails.speed",
          "",
          "Overrides the speeds that the links report, in Mbit/s, as in eth0=25000,mlx*=100000.");

  /** Latencies in place of the estimates. */
  public static final Option<String> RAILS_LATENCY =
      Option.text(
          "messenger.rails.latency",
          "",
          "Overrides the estimated latencies, in microseconds, as in eth0=50,mlx*=2.");

  /** The silence after which a rail has failed. */
  public static final Option<Duration> RAILS_TIMEOUT =
      Option.duration(
          "messenger.rails.timeout",
          40,
          "2s",
          "How long a peer may be silent on one rail, while it is heard on another, before"
              + " that rail is considered failed.");

  /** Whether messages to oneself are copied. */
  public static final Option<Boolean> SELF_COPY =
      Option.flag(
          "messenger.self-copy",
          "true",
          "Whether a message from a messenger to itself is copied instead of sent over a rail.");

  /** Whether peers on this host are reached through shared memory. */
  public static final Option<Boolean> SHARED_MEMORY =
      Option.flag(
          "messenger.shared-memory",
          "true",
          "Whether peers on the same host are reached through shared memory.");

  /** The largest eager message. */
  public static final Option<Long> EAGER_LIMIT =
      Option.size(
          "messenger.eager-limit",
          0,
          1 << 20,
          "4K",
          "The largest message that is sent in a single frame, and that may be coalesced.");

  /** The size of a fragment. */
  public static final Option<Long> FRAGMENT_SIZE =
      Option.size(
          "messenger.fragment-size",
          1 << 10,
          1 << 20,
          "32K",
          "The size of the messenger's pooled buffers, and of the fragments into which it"
              + " splits a medium-sized message.");

  /** The smallest rendezvous. */
  public static final Option<Long> RENDEZVOUS_FROM =
      Option.size(
          "messenger.rendezvous.from",
          1,
          Long.MAX_VALUE,
          "256K",
          "The size from which a message uses the rendezvous protocol: it waits until the"
              + " receiver has a buffer, and then moves without a copy.");

  /** The largest piece. */
  public static final Option<Long> RENDEZVOUS_PIECE =
      Option.size(
          "messenger.rendezvous.piece",
          1 << 10,
          1 << 30,
          "8M",
          "The largest piece into which a rendezvous message is split. Slow rails get"
              + " smaller pieces.");

  /** The depth of the pipeline. */
  public static final Option<Integer> RENDEZVOUS_DEPTH =
      Option.count(
          "messenger.rendezvous.depth",
          1,
          32,
          "4",
          "How many full-sized pieces from one peer may be in flight on one rail.");

  /** How pieces move. */
  public static final Option<PieceMode> RENDEZVOUS_MODE =
      Option.choice(
          "messenger.rendezvous.mode",
          PieceMode.class,
          "auto",
          "Whether pieces are transferred as RDMA writes (put) or as tagged messages"
              + " (send). With auto, RDMA devices use writes and all others use messages.");

  /** Whether small messages are packed together. */
  public static final Option<Boolean> COALESCE =
      Option.flag(
          "messenger.coalesce",
          "false",
          "Whether small messages are packed into one send while an earlier send is in flight.");

  /** The credit of each peer. */
  public static final Option<Long> WINDOW =
      Option.size(
          "messenger.window",
          16 << 10,
          1 << 30,
          "4M",
          "How many bytes of one peer's messages may wait at this receiver. Each message"
              + " counts as its size plus 256 bytes.");

  /** The largest message for a handler, and the largest reply in pooled memory. */
  public static final Option<Long> HANDLER_LIMIT =
      Option.size(
          "messenger.handler-limit",
          1 << 20,
          Long.MAX_VALUE,
          "1G",
          "The largest message for a handler, or reply to a call, for which the receiver"
              + " allocates memory.");

  /** The bound on operations. */
  public static final Option<Integer> MAX_PENDING =
      Option.count(
          "messenger.max-pending",
          1,
          1 << 20,
          "4096",
          "How many sends may be pending to one peer, and how many receives may wait for a"
              + " message.");

  /** The step by which the pool grows. */
  public static final Option<Integer> POOL_STEP =
      Option.count(
          "messenger.pool.step",
          1,
          1024,
          "16",
          "How many buffers the messenger's pool starts with, and adds whenever it runs out.");

  /** The bound on the pool. */
  public static final Option<Integer> POOL_MAX =
      Option.count(
          "messenger.pool.max",
          1,
          1 << 20,
          "1024",
          "How many pooled buffers may hold outgoing messages. Beyond that, sends wait.");

  /** The bound on posted receives. */
  public static final Option<Integer> RECEIVES =
      Option.count(
          "messenger.receives",
          1,
          512,
          "32",
          "How many receives each rail keeps posted under load. A rail starts with at most 8.");

  /** The bound on attempts to reconnect. */
  public static final Option<Integer> RECONNECT_RETRIES =
      Option.count(
          "messenger.reconnect.retries",
          0,
          1 << 20,
          "16",
          "When all rails to a peer have failed, how many times each is retried before the"
              + " peer is considered lost.");

  /** The time to reconnect. */
  public static final Option<Duration> RECONNECT_TIMEOUT =
      Option.duration(
          "messenger.reconnect.timeout",
          1,
          "10s",
          "When all rails to a peer have failed, how long to retry before the peer is"
              + " considered lost.");

  /** The threads of a {@link Service}. */
  public static final Option<Integer> THREADS =
      Option.count(
          "messenger.threads",
          1,
          128,
          "1",
          "How many threads a service runs. Each peer is served by one of them.");

  private MessengerOptions() {}
}
