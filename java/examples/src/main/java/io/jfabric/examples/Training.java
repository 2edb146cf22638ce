package io.jfabric.examples;

import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import java.util.Locale;
import java.util.Random;

/**
 * Fits a line by data-parallel gradient descent. Start it on several ranks: {@code jfabric run -n 4
 * -- java ... Training.java}.
 */
public final class Training {
  private static final int POINTS_PER_RANK = 1000;

  public static void main(String[] args) {
    try (Group group = Group.join()) {
      // Rank 0 has all points, as pairs of x and y, and gives each rank its share.
      double[] all = new double[group.rank() == 0 ? 2 * POINTS_PER_RANK * group.size() : 0];
      Random random = new Random(1);
      for (int at = 0; at < all.length; at += 2) {
        all[at] = random.nextGaussian();
        all[at + 1] = 3 * all[at] + 2;
      }
      double[] mine = new double[2 * POINTS_PER_RANK];
      group.scatter(Layout.of(all), Layout.of(mine), /* root= */ 0);

      double slope = 0;
      double intercept = 0;
      for (int step = 0; step < 50; step++) {
        double[] gradient = new double[2];
        for (int at = 0; at < mine.length; at += 2) {
          double error = slope * mine[at] + intercept - mine[at + 1];
          gradient[0] += error * mine[at];
          gradient[1] += error;
        }
        // Every rank gets the same sum, so their models stay the same.
        group.allreduce(gradient, Reduction.SUM);
        slope -= 0.5 * gradient[0] / (POINTS_PER_RANK * group.size());
        intercept -= 0.5 * gradient[1] / (POINTS_PER_RANK * group.size());
      }
      System.out.printf(Locale.ROOT, "y = %.3f x + %.3f%n", slope, intercept);
    }
  }

  private Training() {}
}
