package io.jfabric.benchmarks.observed;

import static net.bytebuddy.matcher.ElementMatchers.isDeclaredBy;
import static net.bytebuddy.matcher.ElementMatchers.isMethod;
import static net.bytebuddy.matcher.ElementMatchers.nameEndsWith;
import static net.bytebuddy.matcher.ElementMatchers.named;

import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.internal.op.Kind;
import java.lang.invoke.MethodHandles;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.asm.MemberSubstitution;
import net.bytebuddy.dynamic.ClassFileLocator;
import net.bytebuddy.dynamic.loading.ClassLoadingStrategy;
import net.bytebuddy.pool.TypePool;

/**
 * What a successful operation does for observers: it reads a clock at its start and its end,
 * compares the two, and is counted.
 */
final class Hooks {
  private static final String HOLDER = "io.jfabric.internal.op.RequestImpl";
  private static final long CLOCK_TICK_MILLIS = 600;

  private Hooks() {}

  /** Loads the engine without them. It must come before the first fabric. */
  static void cutOut() throws IllegalAccessException {
    ClassLoader loader = Kind.class.getClassLoader();
    ClassFileLocator files = ClassFileLocator.ForClassLoader.of(loader);
    new ByteBuddy()
        .redefine(TypePool.Default.of(files).describe(HOLDER).resolve(), files)
        .visit(
            MemberSubstitution.strict()
                .method(named("coarseNanos"))
                .stub()
                .field(named("began"))
                .stub()
                .field(named("done").and(isDeclaredBy(nameEndsWith(".Counters"))))
                .stub()
                .on(isMethod()))
        .make()
        .load(
            loader,
            ClassLoadingStrategy.UsingLookup.of(
                MethodHandles.privateLookupIn(Kind.class, MethodHandles.lookup())));
  }

  /** Throws unless they are there, or gone, as expected; they may have moved to another class. */
  static void check(boolean expected, Worker worker, Request waiting) throws InterruptedException {
    Thread.sleep(CLOCK_TICK_MILLIS);
    boolean counted = worker.stats().done() > 0;
    boolean timed = !waiting.describe().contains("age 0 ms");
    if (counted != expected || timed != expected) {
      throw new IllegalStateException(
          "Operations are counted: %s, and timed: %s. Both should be %s."
              .formatted(counted, timed, expected));
    }
  }
}
