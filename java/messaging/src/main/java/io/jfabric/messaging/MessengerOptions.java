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
          "The devices to use, as names, globs or CIDR blocks with commas; if empty, all.");

  /** The devices to leave out. */
  public static final Option<String> RAILS_EXCLUDE =
      Option.text(
          "messenger.rails.exclude",
          "",
          "The devices to leave out, as names, globs or CIDR blocks with commas.");

  /** The bound on rails. */
  public static final Option<Integer> RAILS_MAX =
      Option.count("messenger.rails.max", 1, 32, "8", "How many devices are used, fastest first.");

  /** Speeds in place of the links' own. */
  public static final Option<String> RAILS_SPEED =
      Option.text(
          "messenger.rails.speed",
          "",
          "Speeds in Mbit/s in place of the links' own, as eth0=25000,mlx*=100000.");

  /** Latencies in place of the estimates. */
  public static final Option<String> RAILS_LATENCY =
      Option.text(
          "messenger.rails.latency",
          "",
          "Latencies in microseconds in place of the estimates, as eth0=50,mlx*=2.");

  /** The silence after which a rail has failed. */
  public static final Option<Duration> RAILS_TIMEOUT =
      Option.duration(
          "messenger.rails.timeout",
          40,
          "2s",
          "How long a rail may be silent, while another hears the peer, before it fails.");

  /** Whether messages to oneself are copied. */
  public static final Option<Boolean> SELF_COPY =
      Option.flag(
          "messenger.self-copy",
          "true",
          "Whether messages to the messenger itself are copied instead of taking a rail.");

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
          "The largest message that is sent in one go, and that may be coalesced.");

  /** The size of a fragment. */
  public static final Option<Long> FRAGMENT_SIZE =
      Option.size(
          "messenger.fragment-size",
          1 << 10,
          1 << 20,
          "32K",
          "The size of the pooled buffers, and of the fragments that go through them.");

  /** The smallest rendezvous. */
  public static final Option<Long> RENDEZVOUS_FROM =
      Option.size(
          "messenger.rendezvous.from",
          1,
          Long.MAX_VALUE,
          "256K",
          "The size from which a message waits for its buffer, and moves without a copy.");

  /** The largest piece. */
  public static final Option<Long> RENDEZVOUS_PIECE =
      Option.size(
          "messenger.rendezvous.piece",
          1 << 10,
          1 << 30,
          "8M",
          "The largest piece of a rendezvous; slow rails get smaller ones.");

  /** The depth of the pipeline. */
  public static final Option<Integer> RENDEZVOUS_DEPTH =
      Option.count(
          "messenger.rendezvous.depth",
          1,
          32,
          "4",
          "How many whole pieces from one peer may be in flight on one rail.");

  /** How pieces move. */
  public static final Option<PieceMode> RENDEZVOUS_MODE =
      Option.choice(
          "messenger.rendezvous.mode",
          PieceMode.class,
          "auto",
          "Whether pieces come as RDMA writes or tagged messages; auto writes on hardware.");

  /** Whether small messages are packed together. */
  public static final Option<Boolean> COALESCE =
      Option.flag(
          "messenger.coalesce",
          "false",
          "Whether small messages are packed into one send while an earlier one is under way.");

  /** The credit of each peer. */
  public static final Option<Long> WINDOW =
      Option.size(
          "messenger.window",
          16 << 10,
          1 << 30,
          "4M",
          "How many bytes of one peer's messages may wait here; each counts 256 more.");

  /** The largest message for a handler, and the largest reply in pooled memory. */
  public static final Option<Long> HANDLER_LIMIT =
      Option.size(
          "messenger.handler-limit",
          1 << 20,
          Long.MAX_VALUE,
          "1G",
          "The largest rendezvous for which memory is allocated, for a handler or a reply.");

  /** The bound on operations. */
  public static final Option<Integer> MAX_PENDING =
      Option.count(
          "messenger.max-pending",
          1,
          1 << 20,
          "4096",
          "How many sends may be pending to one peer, and how many receives may wait.");

  /** The step by which the pool grows. */
  public static final Option<Integer> POOL_STEP =
      Option.count(
          "messenger.pool.step",
          1,
          1024,
          "16",
          "How many buffers the pool starts with, and adds when it is empty.");

  /** The bound on the pool. */
  public static final Option<Integer> POOL_MAX =
      Option.count(
          "messenger.pool.max",
          1,
          1 << 20,
          "1024",
          "How many buffers may hold outgoing messages before senders wait.");

  /** The bound on posted receives. */
  public static final Option<Integer> RECEIVES =
      Option.count(
          "messenger.receives",
          1,
          512,
          "32",
          "How many receives each rail keeps posted under load; it starts with up to 8.");

  /** The bound on attempts to reconnect. */
  public static final Option<Integer> RECONNECT_RETRIES =
      Option.count(
          "messenger.reconnect.retries",
          0,
          1 << 20,
          "16",
          "How often each rail is tried again, with none left, before the peer is lost.");

  /** The time to reconnect. */
  public static final Option<Duration> RECONNECT_TIMEOUT =
      Option.duration(
          "messenger.reconnect.timeout",
          1,
          "10s",
          "How long no rail may reach a peer before it is lost.");

  /** The threads of a {@link Service}. */
  public static final Option<Integer> THREADS =
      Option.count(
          "messenger.threads",
          1,
          128,
          "1",
          "How many threads a service runs; each of its peers belongs to one.");

  private MessengerOptions() {}
}
