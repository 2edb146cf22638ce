package io.jfabric.internal.support;

import org.jspecify.annotations.Nullable;

/**
 * A hash map whose look-up boxes nothing, by open addressing.
 *
 * @param <V> the type of a value
 */
public final class LongMap<V> {
  private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;

  private long[] keys = new long[8];
  private @Nullable Object[] values = new Object[8];
  private int size;

  @SuppressWarnings("unchecked") // Only put stores values.
  public @Nullable V get(long key) {
    return (V) values[find(key)];
  }

  public void put(long key, V value) {
    if (2 * size >= keys.length) {
      grow();
    }
    int index = find(key);
    size += values[index] == null ? 1 : 0;
    keys[index] = key;
    values[index] = value;
  }

  public void remove(long key) {
    int hole = find(key);
    if (values[hole] == null) {
      return;
    }
    size--;
    int mask = keys.length - 1;
    for (int next = (hole + 1) & mask; values[next] != null; next = (next + 1) & mask) {
      // An entry moves back if the hole is on its way from home.
      if (((next - home(keys[next])) & mask) >= ((next - hole) & mask)) {
        keys[hole] = keys[next];
        values[hole] = values[next];
        hole = next;
      }
    }
    values[hole] = null;
  }

  private int find(long key) {
    int index = home(key);
    while (values[index] != null && keys[index] != key) {
      index = (index + 1) & (keys.length - 1);
    }
    return index;
  }

  private int home(long key) {
    return (int) ((key * GOLDEN_RATIO) >>> 32) & (keys.length - 1);
  }

  private void grow() {
    long[] oldKeys = keys;
    @Nullable Object[] oldValues = values;
    keys = new long[2 * oldKeys.length];
    values = new Object[keys.length];
    for (int old = 0; old < oldKeys.length; old++) {
      if (oldValues[old] != null) {
        int index = find(oldKeys[old]);
        keys[index] = oldKeys[old];
        values[index] = oldValues[old];
      }
    }
  }
}
