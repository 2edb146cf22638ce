package io.jfabric.messaging;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.TruncatedException;
import io.jfabric.UnavailableException;
import io.jfabric.messaging.internal.engine.Openers;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Exchanges messages with {@link Peer}s over all of a host's devices. Nothing moves unless it is
 * polled, by {@link #poll}, {@link #waitForEvent} or a blocking call.
 *
 * <p>Only its owner thread, at first the one that opened it, may call it and the objects that it
 * makes, except where a method says otherwise. Operations take host memory of any fabric, and
 * borrow it until they complete. Closing that memory earlier may fail them. A {@link Service} runs
 * messengers on threads of its own, for callers on any thread.
 */
public interface Messenger extends AutoCloseable {
  /** The highest message type of an application. Those above it are for jfabric's own layers. */
  int MAX_TYPE = 0xfeff;

  /**
   * Opens a rail on each usable device.
   *
   * @throws UnavailableException if there is none; it says what was found
   */
  static Messenger open() {
    return open(Fabric.builder());
  }

  /**
   * Opens as {@link #open()} does, with a builder's transport, key and options, {@link
   * MessengerOptions} among them. {@link Option#DEVICE} stands for {@link MessengerOptions#RAILS}
   * if that is not set.
   */
  static Messenger open(Fabric.Builder options) {
    return Openers.discover(options);
  }

  /**
   * Makes one rail of each fabric, with the first one's options. Closing the messenger leaves the
   * fabrics open.
   */
  static Messenger over(List<? extends Fabric> fabrics) {
    return Openers.over(fabrics);
  }

  /** The rails that were opened. */
  List<Rail> rails();

  /** Takes registered memory, as {@link Fabric#allocate} does. Any thread may call it. */
  Region allocate(long bytes);

  /** Registers a buffer, as {@link Fabric#register(ByteBuffer)} does. Any thread may call it. */
  Region register(ByteBuffer direct);

  /** Maps a whole file, as {@link Fabric#map(Path, Access)} does. Any thread may call it. */
  Region map(Path file, Access access);

  /** Maps part of a file, as {@link #map(Path, Access)} does. */
  Region map(Path file, Access access, long offset, long length);

  /** The versioned, checksummed list of rails that another messenger passes to {@link #peer}. */
  byte[] address();

  /**
   * Tells the {@link #address} to whoever connects to {@code host:port}, {@code [v6]:port} or, on
   * every interface, {@code :port}, until the messenger is closed. Port 0 takes a free one.
   *
   * @return the bound address
   * @throws UnavailableException if the address is in use or not this host's
   */
  InetSocketAddress listen(String address);

  /**
   * Connects to a messenger that listens at {@code host:port} or {@code [v6]:port}, and polls until
   * one rail has reached it. The others follow.
   *
   * @throws UnavailableException if no messenger listens there, or no rail reaches it
   * @throws AccessDeniedException if the keys differ
   * @throws TimedOutException after {@link Option#CONNECT_TIMEOUT}
   */
  Peer connect(String address);

  /**
   * The peer with this {@link #address}, which may be this messenger's own. If it is new, it starts
   * to connect; operations wait for that. Two messengers that do so at once share one connection.
   *
   * @throws IllegalArgumentException if the bytes are damaged
   */
  Peer peer(byte[] address);

  /** The peers that are connected or connecting. */
  List<Peer> peers();

  /** Sets what runs, from a poll, for each peer that connects unasked, before its first message. */
  void onPeer(@Nullable Consumer<? super Peer> callback);

  /**
   * Sets the handler for messages and requests of a type from 0 to {@link #MAX_TYPE}, or removes
   * it. A message with no handler is dropped and logged; a request with none fails.
   */
  void onMessage(int type, Message.@Nullable Handler handler);

  /**
   * Receives the first message with this tag from any peer. One that is longer than the buffer is
   * consumed, and fails the receive with a {@link TruncatedException}.
   */
  default Operation receive(Slice buffer, long tag) {
    return receive(buffer, tag, -1L);
  }

  /** Receives as {@link #receive(Slice, long)} does, comparing the bits that are set in a mask. */
  Operation receive(Slice buffer, long tag, long mask);

  /** Lets every peer that knows the window's key put to or get from this memory. */
  Window expose(Slice memory, Access access);

  /**
   * Makes progress and runs handlers and callbacks, without waiting. Not allowed inside one.
   *
   * @return the amount of work done; 0 if there was none
   */
  int poll();

  /**
   * Polls until there was work, {@link #wakeUp} was called or the time is up, idling as {@link
   * Option#WAIT} says.
   *
   * @return false if the time was up
   * @throws CancelledException if the thread is interrupted; it stays so
   */
  boolean waitForEvent(Duration timeout);

  /** Ends the current or the next {@link #waitForEvent}. Any thread may call it. */
  void wakeUp();

  /** Makes another thread the owner. Not allowed inside a handler or callback. */
  void handOver(Thread newOwner);

  /** The rails, the pool and the peers as text, for a bug report. */
  String describe();

  /**
   * Closes the peers, gracefully for at most {@link Option#CLOSE_TIMEOUT}, cancels what is left and
   * closes the rails. Sends that were done still arrive, as after {@link Peer#close}. It returns
   * when the library has let go of the cancelled operations' memory. Inside a handler or callback
   * it takes effect when that poll returns. Idempotent.
   */
  @Override
  void close();
}
