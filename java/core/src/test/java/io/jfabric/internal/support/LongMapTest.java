package io.jfabric.internal.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class LongMapTest {
  @Test
  void agreesWithAHashMapThroughGrowthAndRemoval() {
    for (int seed = 0; seed < 20; seed++) {
      Random random = new Random(seed);
      long[] keys = random.longs(1 + 10L * seed).toArray();
      keys[0] = 0;
      LongMap<Integer> map = new LongMap<>();
      Map<Long, Integer> model = new HashMap<>();
      for (int step = 0; step < 2000; step++) {
        long key = keys[random.nextInt(keys.length)];
        if (random.nextBoolean()) {
          map.put(key, step);
          model.put(key, step);
        } else {
          map.remove(key);
          model.remove(key);
        }
        long other = keys[random.nextInt(keys.length)];
        assertThat(map.get(other)).as("seed %d", seed).isEqualTo(model.get(other));
      }
    }
  }
}
