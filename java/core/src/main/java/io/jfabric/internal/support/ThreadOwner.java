package io.jfabric.internal.support;

import io.jfabric.internal.text.Text;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** The one thread that may call a worker or a messenger, and the objects it makes. Thread-safe. */
public class ThreadOwner {
  private static final VarHandle THREAD;

  static {
    try {
      THREAD = MethodHandles.lookup().findVarHandle(ThreadOwner.class, "thread", Thread.class);
    } catch (ReflectiveOperationException impossible) {
      throw new ExceptionInInitializerError(impossible);
    }
  }

  private final String subject;
  private final String advice;
  private volatile @Nullable Thread thread = Thread.currentThread();

  /** The calling thread is the first owner. The two texts start and end the error message. */
  public ThreadOwner(String subject, String advice) {
    this.subject = subject;
    this.advice = advice;
  }

  public final boolean isOwner() {
    return Thread.currentThread() == thread;
  }

  /** Throws unless the calling thread is the owner, or {@link #admitsOtherThread}. */
  public final void checkThread() {
    if (!isOwner() && !admitsOtherThread()) {
      throw wrongThread();
    }
  }

  public final @Nullable Thread owner() {
    return thread;
  }

  /** Called outside any call. The new owner sees all that this thread did; null is none. */
  public final void handOver(@Nullable Thread newOwner) {
    THREAD.setRelease(this, newOwner);
  }

  public final boolean tryClaim() {
    return isOwner() || replace(null, Thread.currentThread());
  }

  protected final boolean replace(@Nullable Thread expected, Thread next) {
    return THREAD.compareAndSet(this, expected, next);
  }

  /** Whether the calling thread passes the check though it is not the owner. */
  protected boolean admitsOtherThread() {
    return false;
  }

  protected final IllegalStateException wrongThread() {
    Thread present = thread;
    String caller = nameOf(Thread.currentThread());
    return new IllegalStateException(
        present == null
            ? "%s has no owner, and was called from thread %s. Call tryClaim first."
                .formatted(subject, caller)
            : "%s belongs to thread %s, and was called from thread %s. %s"
                .formatted(subject, nameOf(present), caller, advice));
  }

  private static String nameOf(Thread thread) {
    return Text.quote(thread.getName().isEmpty() ? thread.toString() : thread.getName());
  }
}
