package io.jfabric.tests.harness;

import io.jfabric.Capability;
import io.jfabric.Fabric;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.opentest4j.TestAbortedException;

/** Carries out {@link OnTransports}. */
final class TransportExtension implements TestTemplateInvocationContextProvider {
  private static final Map<String, Set<Capability>> CAPABILITIES = new ConcurrentHashMap<>();

  @Override
  public boolean supportsTestTemplate(ExtensionContext context) {
    return true;
  }

  @Override
  public boolean mayReturnZeroTestTemplateInvocationContexts(ExtensionContext context) {
    return true;
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext context) {
    OnTransports test = context.getRequiredTestMethod().getAnnotation(OnTransports.class);
    List<String> transports =
        Suite.transports().stream()
            .filter(name -> test.only().length == 0 || containsAny(name, test.only()))
            .filter(name -> !containsAny(name, test.except()))
            .filter(
                name ->
                    test.quick().length == 0 || !Suite.isQuick() || containsAny(name, test.quick()))
            .filter(name -> !test.needsWorkarounds() || Suite.hasWorkarounds())
            .filter(name -> !test.takesBack() || Suite.takesBack(name))
            .filter(name -> test.needs().length == 0 || has(name, test.needs()))
            .limit(test.once() ? 1 : Long.MAX_VALUE)
            .toList();
    Duration deadline = Suite.seconds(test.seconds() * (Suite.isSoak() ? 30L : 1L));
    return test.together() && !transports.isEmpty()
        ? Stream.of(new Run(transports, deadline))
        : transports.stream().map(name -> new Run(List.of(name), deadline));
  }

  private static boolean containsAny(String name, String[] parts) {
    return Arrays.stream(parts).anyMatch(name::contains);
  }

  /** Opens the transport to ask, so that a missing one fails the test instead of dropping it. */
  private static boolean has(String transport, Capability[] needs) {
    return CAPABILITIES
        .computeIfAbsent(
            transport,
            name -> {
              try (Fabric fabric = Setup.of(name).builder().open()) {
                return fabric.transport().capabilities();
              }
            })
        .containsAll(List.of(needs));
  }

  private record Run(List<String> transports, Duration deadline)
      implements TestTemplateInvocationContext, ParameterResolver, InvocationInterceptor {
    @Override
    public String getDisplayName(int index) {
      return String.join(", ", transports);
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of(this);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
      return parameter.getParameter().getType() == Rig.class;
    }

    @Override
    public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
      return null; // Each thread below passes its own.
    }

    @Override
    public void interceptTestTemplateMethod(
        Invocation<Void> invocation,
        ReflectiveInvocationContext<Method> call,
        ExtensionContext context)
        throws InterruptedException {
      invocation.skip();
      long end = System.nanoTime() + deadline.toNanos();
      List<Attempt> attempts = transports.stream().map(name -> Attempt.start(name, call)).toList();
      List<AssertionError> failures = new ArrayList<>();
      for (Attempt attempt : attempts) {
        Throwable failure = attempt.finish(end);
        if (failure instanceof TestAbortedException skipped && attempts.size() == 1) {
          throw skipped;
        }
        if (failure != null) {
          failures.add(
              new AssertionError("On " + attempt.rig.transport() + ": " + failure, failure));
        }
      }
      if (!failures.isEmpty()) {
        failures.stream().skip(1).forEach(failures.get(0)::addSuppressed);
        throw failures.get(0);
      }
    }
  }

  /** A test on a thread that can be left behind, since a hang in native code ignores interrupts. */
  private record Attempt(Rig rig, Thread thread, FutureTask<Boolean> result) {
    static Attempt start(String transport, ReflectiveInvocationContext<Method> call) {
      Rig rig = new Rig(transport);
      FutureTask<Boolean> result = new FutureTask<>(() -> run(rig, call));
      Thread thread = new Thread(result, "test on " + transport);
      thread.setDaemon(true);
      thread.start();
      return new Attempt(rig, thread, result);
    }

    private static boolean run(Rig rig, ReflectiveInvocationContext<Method> call) throws Exception {
      Method test = call.getExecutable();
      test.setAccessible(true);
      rig.run(same -> test.invoke(call.getTarget().orElseThrow(), same));
      return true;
    }

    @Nullable Throwable finish(long end) throws InterruptedException {
      try {
        result.get(end - System.nanoTime(), TimeUnit.NANOSECONDS);
        return null;
      } catch (ExecutionException failed) {
        Throwable cause = failed.getCause();
        if (cause instanceof InvocationTargetException wrapper) {
          Throwable thrown = wrapper.getTargetException();
          // Closing a resource may throw the test's own failure again.
          Arrays.stream(wrapper.getSuppressed())
              .filter(other -> !other.equals(thrown))
              .forEach(thrown::addSuppressed);
          return thrown;
        }
        return cause;
      } catch (TimeoutException late) {
        AssertionError hang = new AssertionError("The deadline passed. The test was here:");
        hang.setStackTrace(thread.getStackTrace());
        rig.killChildren(hang);
        thread.interrupt();
        thread.join(Suite.seconds(5).toMillis());
        return hang;
      }
    }
  }
}
