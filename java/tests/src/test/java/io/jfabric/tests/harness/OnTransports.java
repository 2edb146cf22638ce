package io.jfabric.tests.harness;

import io.jfabric.Capability;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a test on each transport of the {@link Suite}, on a thread of its own and under a deadline.
 * Its one parameter is a {@link Rig}.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(TransportExtension.class)
@Timeout(value = 1, unit = TimeUnit.DAYS) // The extension keeps a deadline that scales.
public @interface OnTransports {
  /**
   * Runs only where all these are present. {@code CapabilityTest} pins where that is, and asserts
   * the refusal everywhere else.
   */
  Capability[] needs() default {};

  /**
   * Runs only on transports whose name contains one of these, such as {@code ucx} or {@code shm}.
   */
  String[] only() default {};

  /** Leaves out transports whose name contains one of these. Say why in a comment. */
  String[] except() default {};

  /**
   * Left out of the runs without {@link Suite#hasWorkarounds}: it meets a bug of the library, or
   * the warning about that.
   */
  boolean needsWorkarounds() default false;

  /**
   * Runs only where jfabric can take an operation back from the library. On efa, cxi, opx and psm3
   * it cannot, which {@code StrictProviderTest} pins.
   */
  boolean takesBack() default false;

  /** Runs on the first such transport alone, for behaviour in which the transport has no part. */
  boolean once() default false;

  /**
   * For a slow test: the transports that it keeps to, unless the suite soaks or was given its own.
   */
  String[] quick() default {};

  /** Runs on all transports at the same time, for tests that mostly wait. */
  boolean together() default false;

  /** The deadline, before it is scaled. A soak run has thirty times as long. */
  int seconds() default 60;
}
