package io.jfabric.netty;

import org.jspecify.annotations.Nullable;

/** Something that its loop runs after the next poll, once however often it was asked for. */
abstract class Turn {
  final TurnQueue.Node ready = new TurnQueue.Node(this);
  final TurnQueue.Node deferred = new TurnQueue.Node(this);

  /** What was thrown on its behalf, until {@link #crashed} has dealt with it. */
  volatile @Nullable Throwable crash;

  abstract void run();

  /** Tells the application of what was thrown. It runs again if it runs out of memory itself. */
  abstract void crashed(Throwable cause);

  /** The part that runs none of the application's code, which a stand-in may do meanwhile. */
  void runUnattended() {}
}
