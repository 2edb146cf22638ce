/**
 * The messenger at work. From the bottom: a {@code RailImpl} is one rail and its worker; a {@code
 * RailConnection} is one connection on it; {@code Routes} keeps a peer's connections up; a {@code
 * ReliableChannel} makes one reliable sequence of frames out of them; {@code Outbox} and {@code
 * Inbox} put messages into frames and take them out; and the {@code RendezvousScheduler} fetches
 * large ones in pieces.
 *
 * <p>The core's callbacks only queue events, so no state changes beneath a call into the core.
 */
@NullMarked
package io.jfabric.messaging.internal.engine;

import org.jspecify.annotations.NullMarked;
