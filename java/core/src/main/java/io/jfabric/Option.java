package io.jfabric;

import io.jfabric.internal.setup.OptionType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.ServiceLoader;

/**
 * A setting of a fabric, or of a module on top that is a {@link Source}. An option {@code a.b-c} is
 * the system property {@code jfabric.a.b-c} and the environment variable {@code JFABRIC_A_B_C}, and
 * its constant is {@code A_B_C}; a module's constants leave out the first word. Immutable.
 *
 * @param <T> the type of its value
 */
public final class Option<T> {
  private static final List<Option<?>> ALL = new ArrayList<>();

  /** The transport to open. */
  public static final Option<String> TRANSPORT =
      define(
          "transport",
          OptionType.text(),
          "auto",
          "The transport to open: auto, ofi, ucx, or a name such as ofi:tcp or ucx:rdma.");

  /** The device to use. */
  public static final Option<String> DEVICE =
      define(
          "device",
          OptionType.text(),
          "",
          "The network interface or RDMA adapter, by name or IP address. If empty, the best"
              + " one that other hosts can reach is used.");

  /** The TCP ports to listen on. */
  public static final Option<String> PORTS =
      define(
          "ports",
          OptionType.ports(),
          "",
          "The range of TCP ports, such as 9000-9019, on which workers and listeners with"
              + " port 0 listen. If empty, any free port is used.");

  /** The GPU whose memory may be registered. */
  public static final Option<String> GPU =
      define(
          "gpu",
          OptionType.text("off|(cuda|rocm):\\d{1,4}", "off, cuda:N or rocm:N"),
          "off",
          "The GPU whose memory may be registered, such as cuda:0 or rocm:0.");

  /** Whether peers on this host copy straight from and to GPU memory. */
  public static final Option<Boolean> GPU_IPC =
      define(
          "gpu.ipc",
          OptionType.flag(),
          "false",
          "Whether UCX may copy directly between the GPU memory of two processes on a host."
              + " Such a copy continues even after its connection has failed.");

  /** The properties file. */
  public static final Option<String> CONFIG =
      define("config", OptionType.text(), "", "The path of a properties file with more options.");

  /** The file with the shared key. */
  public static final Option<String> KEY_FILE =
      define(
          "key-file",
          OptionType.text(),
          "",
          "The path of a file with the shared key that both sides need to connect by host"
              + " and port.");

  /** The limit of waits that name none. */
  public static final Option<Duration> TIMEOUT =
      define(
          "timeout",
          OptionType.duration(1),
          "5m",
          "How long await, accept and the stream adapters wait if the call is given no timeout.");

  /** The limit of a handshake. */
  public static final Option<Duration> CONNECT_TIMEOUT =
      define(
          "connect.timeout",
          OptionType.duration(1),
          "10s",
          "How long connecting may take, and how long a listener allows for a handshake.");

  /** The silence after which a peer is lost. */
  public static final Option<Duration> LIVENESS_TIMEOUT =
      define(
          "liveness.timeout",
          OptionType.duration(200),
          "10s",
          "How long to go without a heartbeat from a peer before it is considered lost.");

  /** The limit of a graceful close. */
  public static final Option<Duration> CLOSE_TIMEOUT =
      define(
          "close.timeout",
          OptionType.duration(0),
          "2s",
          "How long close waits for pending operations and for the peer before it is forced.");

  /** The age at which an operation is recorded as slow. */
  public static final Option<Duration> SLOW_OPERATION =
      define(
          "slow-operation",
          OptionType.duration(0),
          "250ms",
          "How long an operation other than a receive may take before it is reported to"
              + " Flight Recorder as slow.");

  /** The bound on peers that wait to be accepted. */
  public static final Option<Integer> LISTEN_BACKLOG =
      define(
          "listen.backlog",
          OptionType.count(1, 1 << 16),
          "256",
          "How many peers may wait to be accepted, and how many handshakes may be in progress.");

  /** What a waiting thread does. */
  public static final Option<WaitStrategy> WAIT =
      define(
          "wait",
          OptionType.choice(WaitStrategy.class),
          "sleep",
          "What a waiting thread does while its worker is idle: poll continuously (spin),"
              + " poll and yield the processor (yield), or poll briefly and then sleep (sleep).");

  /** How long a sleeping wait polls first. */
  public static final Option<Duration> WAIT_SPIN_TIME =
      define(
          "wait.spin-time",
          OptionType.duration(0),
          "100us",
          "With wait=sleep, how long a thread polls an idle worker before it sleeps.");

  /** The bound on a worker's operations. */
  public static final Option<Integer> WORKER_MAX_OPERATIONS =
      define(
          "worker.max-operations",
          OptionType.count(1, 1 << 20),
          "4096",
          "How many operations a worker may have in flight, including failed ones whose"
              + " buffer the native library still holds.");

  /** The bound on a worker's endpoints. */
  public static final Option<Integer> WORKER_MAX_ENDPOINTS =
      define(
          "worker.max-endpoints",
          OptionType.count(1, 1 << 20),
          "16384",
          "How many endpoints a worker may have open.");

  /** The bound on one endpoint's queue. */
  public static final Option<Integer> ENDPOINT_MAX_QUEUED =
      define(
          "endpoint.max-queued",
          OptionType.count(1, 1 << 20),
          "1024",
          "How many operations may be queued on one endpoint, waiting for the native"
              + " library or for flow control.");

  /** The bound on an event loop's tasks. */
  public static final Option<Integer> LOOP_QUEUE =
      define(
          "loop.queue",
          OptionType.count(1, 1 << 24),
          "4096",
          "How many tasks may be queued for an event loop or for a thread of a service.");

  /** The largest array or buffer that is copied. */
  public static final Option<Long> COPY_LIMIT =
      define(
          "copy.limit",
          OptionType.size(0, 1L << 30),
          "16M",
          "The size of the largest array, ByteBuffer or long list of slices that an"
              + " operation accepts. Such arguments are copied into registered memory.");

  /** The largest payload that travels with an active message. */
  public static final Option<Long> AM_INLINE_LIMIT =
      define(
          "am.inline-limit",
          OptionType.size(0, 8192),
          "8K",
          "The largest payload that is sent along with an active message. The receiver"
              + " fetches a larger one.");

  /** The bound on the tagged messages that wait in a worker for a receive. */
  public static final Option<Long> WORKER_MAX_UNRECEIVED =
      define(
          "worker.max-unreceived",
          OptionType.size(1 << 20, 1L << 40),
          "128M",
          "How much memory a worker may use for tagged messages that no receive has"
              + " matched. Beyond that, senders wait.");

  /** The bound on a stream's unread bytes. */
  public static final Option<Long> STREAM_WINDOW =
      define(
          "stream.window",
          OptionType.size(64 << 10, 1L << 30),
          "4M",
          "How many unread bytes the receiver of a stream buffers before the sender waits.");

  /** The largest native put or get. */
  public static final Option<Long> RMA_MAX_PIECE =
      define(
          "rma.max-piece",
          OptionType.size(1, Long.MAX_VALUE),
          "1G",
          "A put or get is split into pieces if it is larger than this, or than the"
              + " transport's own limit.");

  /** The size of the pool's slabs. */
  public static final Option<Long> POOL_SLAB_SIZE =
      define(
          "pool.slab-size",
          OptionType.size(64 << 10, 1L << 30),
          "2M",
          "The size of the blocks that the memory pool registers and then divides into regions.");

  /** The bound on allocated memory. */
  public static final Option<Long> POOL_LIMIT =
      define(
          "pool.limit",
          OptionType.size(0, Long.MAX_VALUE),
          "0",
          "The most memory that allocate may map. 0 means the memory of the container or"
              + " machine that the Java heap leaves free.");

  /** Whether the pool uses huge pages. */
  public static final Option<Boolean> POOL_HUGE_PAGES =
      define(
          "pool.huge-pages",
          OptionType.flag(),
          "false",
          "Whether allocate uses huge pages. It falls back to ordinary pages if there are none.");

  /** Which unclosed regions are reported. */
  public static final Option<LeakDetection> LEAK_DETECTION =
      define(
          "leak-detection",
          OptionType.choice(LeakDetection.class),
          "sampled",
          "Which regions are tracked, so that one that is never closed is logged together"
              + " with the place where it was created.");

  /** The bound on cached registrations. */
  public static final Option<Integer> CACHE_MAX_ENTRIES =
      define(
          "cache.max-entries",
          OptionType.count(0, 16384),
          "1024",
          "How many registrations are cached for memory that jfabric did not allocate. 0"
              + " turns the cache off.");

  /** The bound on cached bytes. */
  public static final Option<Long> CACHE_MAX_BYTES =
      define(
          "cache.max-bytes",
          OptionType.size(0, Long.MAX_VALUE),
          "4G",
          "How many bytes the cached registrations may cover.");

  /** Whether a transport may install its {@link Workaround}s. */
  public static final Option<Boolean> WORKAROUNDS =
      define(
          "workarounds",
          OptionType.flag(),
          "true",
          "Whether jfabric may redirect calls inside libfabric and UCX to work around their bugs.");

  /** What {@code ucx:rdma} may use. */
  public static final Option<String> UCX_RDMA_TRANSPORTS =
      define(
          "ucx.rdma.transports",
          OptionType.text(),
          "rc",
          "The UCX transports that ucx:rdma uses, separated by commas: rc, rc_v, rc_x or dc"
              + " between hosts, and optionally shm within a host.");

  /** The further ports of {@code ucx:rdma}. */
  public static final Option<String> UCX_RDMA_DEVICES =
      define(
          "ucx.rdma.devices",
          OptionType.text(),
          "",
          "The RDMA ports that ucx:rdma uses in addition to its device, separated by"
              + " commas, or all.");

  /** Accepted, and without effect: UCX always handles failed peers. */
  public static final Option<Boolean> UCX_PEER_ERRORS =
      define(
          "ucx.peer-errors",
          OptionType.flag(),
          "true",
          "Has no effect, because UCX's handling of failed peers is always on.");

  private final String name;
  private final OptionType<T> type;
  private final String defaultText;
  private final String help;

  private Option(String name, OptionType<T> type, String defaultText, String help) {
    this.name = name;
    this.type = type;
    this.defaultText = defaultText;
    this.help = help;
  }

  private static <T> Option<T> define(
      String name, OptionType<T> type, String defaultText, String help) {
    Option<T> option = new Option<>(name, type, defaultText, help);
    ALL.add(option);
    return option;
  }

  /** A service through which a module adds its options to {@link #all}. Thread-safe. */
  public interface Source {
    /** The module's options, whose names start with a word of its own, as {@code messenger.}. */
    List<Option<?>> options();
  }

  /** Loaded late, since the sources' options need this class. */
  private static final class Registry {
    static final List<Option<?>> WITH_SOURCES = load();

    private static List<Option<?>> load() {
      List<Option<?>> all = new ArrayList<>(ALL);
      // Sorted, since the loader follows the order of the class path.
      ServiceLoader.load(Source.class, Option.class.getClassLoader()).stream()
          .sorted(Comparator.comparing(source -> source.type().getName()))
          .forEach(source -> all.addAll(source.get().options()));
      return List.copyOf(all);
    }
  }

  /** Every option: the constants here, then those of each {@link Source}. */
  public static List<Option<?>> all() {
    return Registry.WITH_SOURCES;
  }

  /** Makes an option of any text, for a {@link Source}. */
  public static Option<String> text(String name, String defaultText, String help) {
    return new Option<>(name, OptionType.text(), defaultText, help);
  }

  /** Makes an option that is true or false, for a {@link Source}. */
  public static Option<Boolean> flag(String name, String defaultText, String help) {
    return new Option<>(name, OptionType.flag(), defaultText, help);
  }

  /** Makes an option of a whole number within bounds, for a {@link Source}. */
  public static Option<Integer> count(
      String name, int least, int most, String defaultText, String help) {
    return new Option<>(name, OptionType.count(least, most), defaultText, help);
  }

  /** Makes an option of a number of bytes within bounds, for a {@link Source}. */
  public static Option<Long> size(
      String name, long least, long most, String defaultText, String help) {
    return new Option<>(name, OptionType.size(least, most), defaultText, help);
  }

  /** Makes an option of a time of at least some milliseconds, for a {@link Source}. */
  public static Option<Duration> duration(
      String name, long leastMillis, String defaultText, String help) {
    return new Option<>(name, OptionType.duration(leastMillis), defaultText, help);
  }

  /** Makes an option of one of an enum's constants, for a {@link Source}. */
  public static <E extends Enum<E>> Option<E> choice(
      String name, Class<E> type, String defaultText, String help) {
    return new Option<>(name, OptionType.choice(type), defaultText, help);
  }

  /** Such as {@code connect.timeout}. */
  public String name() {
    return name;
  }

  /** The kind of value, such as {@code duration} or {@code spin|yield|sleep}. */
  public String type() {
    return type.name();
  }

  /** The value when nothing sets it. */
  public T defaultValue() {
    return parse(defaultText);
  }

  /** What it does, in a few sentences. */
  public String help() {
    return help;
  }

  /**
   * Reads a value. Sizes are typed as {@code 4096}, {@code 4k}, {@code 4KiB} or {@code 1.5M}, in
   * powers of 1,024; durations as {@code 500ms} or {@code 5s}.
   *
   * @throws IllegalArgumentException if the text is no value of this option
   */
  public T parse(String text) {
    return type.parse(name, text);
  }

  /** Writes a value so that {@link #parse} reads it. */
  public String format(T value) {
    return type.format(value);
  }

  @Override
  public String toString() {
    return name;
  }
}
