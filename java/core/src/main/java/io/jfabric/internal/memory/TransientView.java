package io.jfabric.internal.memory;

import io.jfabric.spi.Host;

/**
 * A reusable, read-only view of bytes that the library lends for a moment. Only the thread that
 * passes its access check may call it.
 */
public final class TransientView extends MemorySlice {
  private final Loan loan;

  /** The loan's generation in which this view is valid. */
  private long generation = -1;

  /**
   * Makes a view that has expired.
   *
   * @param accessCheck runs before each access, and throws on the wrong thread
   */
  public TransientView(Host host, Runnable accessCheck) {
    super(null, Windows.none(0), 0, 0, 0, true);
    loan = new Loan(new AddressSpace(host), accessCheck);
  }

  private TransientView(TransientView whole, long offset, long length) {
    super(null, whole.windows, whole.position + offset, whole.address + offset, length, true);
    loan = whole.loan;
    generation = whole.generation;
  }

  /** Shows other bytes, until {@link #expire}. Earlier slices of this view expire. */
  public void point(long address, long length) {
    long first = length == 0 ? AddressSpace.LOWEST : address;
    this.windows = loan.space.covering(first, length);
    this.position = first - windows.address;
    this.address = address;
    this.length = length;
    generation = ++loan.generation;
  }

  /** Makes this view and its slices throw. */
  public void expire() {
    loan.generation++;
  }

  @Override
  public MemorySlice slice(long offset, long length) {
    checkRange(offset, length);
    return new TransientView(this, offset, length);
  }

  @Override
  void checkCurrent() {
    loan.accessCheck.run();
    if (generation != loan.generation) {
      throw new IllegalStateException(
          "The active message's handler has returned. Call keep() in the handler to use it later.");
    }
  }

  /** What a view shares with its slices. */
  private static final class Loan {
    final AddressSpace space;
    final Runnable accessCheck;
    long generation;

    Loan(AddressSpace space, Runnable accessCheck) {
      this.space = space;
      this.accessCheck = accessCheck;
    }
  }
}
