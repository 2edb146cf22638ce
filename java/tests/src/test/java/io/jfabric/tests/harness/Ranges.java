package io.jfabric.tests.harness;

import io.jfabric.Slice;
import io.jfabric.TransferList;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;

/**
 * Ranges with a gap after each, so that none merge and a stray byte shows. They lie in one order in
 * remote memory, and in the opposite order in local memory. Each holds the part of a {@link
 * Pattern} that starts at its remote offset.
 */
public record Ranges(List<Integer> sizes) implements Serializable {
  private static final int GAP = 3;

  /** So many of one size. */
  public static Ranges of(int count, int size) {
    return new Ranges(Collections.nCopies(count, size));
  }

  /** The size of the memory that holds them, on either side. */
  public long span() {
    return GAP + sizes.stream().mapToLong(size -> (long) size + GAP).sum();
  }

  /** The list over local memory of {@link #span} bytes. */
  public TransferList over(Slice local) {
    TransferList.Builder list = TransferList.builder();
    long at = GAP;
    for (int size : sizes) {
      list.add(local.slice(local.length() - at - size, size), at);
      at += size + GAP;
    }
    return list.build();
  }

  /** Fills the local ranges of a list, and returns it. */
  public static TransferList fill(TransferList list, long seed) {
    for (int index = 0; index < list.size(); index++) {
      Pattern.fill(list.local(index), seed, list.remoteOffset(index));
    }
    return list;
  }

  /** Asserts that local memory has the ranges, and zeros between them. */
  public void assertLocal(Slice local, long seed) {
    assertHeld(local, seed, true);
  }

  /** Asserts that remote memory has the ranges, and zeros between them. */
  public void assertRemote(Slice remote, long seed) {
    assertHeld(remote, seed, false);
  }

  private void assertHeld(Slice memory, long seed, boolean mirrored) {
    long at = GAP;
    for (int size : sizes) {
      long start = mirrored ? memory.length() - at - size : at;
      Pattern.assertAll(memory.slice(start - GAP, GAP), (byte) 0);
      Pattern.assertHolds(memory.slice(start, size), seed, at);
      Pattern.assertAll(memory.slice(start + size, GAP), (byte) 0);
      at += size + GAP;
    }
  }
}
