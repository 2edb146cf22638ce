package io.jfabric.host;

import java.util.function.Supplier;

/** Loads a backend's native code, and says why that failed. Thread-safe. */
public final class LibraryLoading {
  /** Kept, since the JVM reports why a class failed to initialize only to the first caller. */
  private static final String BOOT_PROBLEM =
      explaining(
          () -> {
            NativeHost.instance();
            return "";
          });

  private LibraryLoading() {}

  /**
   * Runs a backend's first native calls.
   *
   * @return what they return, or why they could not be linked and what to do
   */
  public static String attempt(Supplier<String> firstCalls) {
    return BOOT_PROBLEM.isEmpty() ? explaining(firstCalls) : BOOT_PROBLEM;
  }

  private static String explaining(Supplier<String> calls) {
    try {
      return calls.get();
    } catch (LinkageError error) {
      return explain(error).replaceAll("\\p{C}", "?");
    }
  }

  private static String explain(LinkageError error) {
    if (error.getCause() instanceof ClassNotFoundException missing) {
      String name = String.valueOf(missing.getMessage());
      return "The class %s is not on the class or module path. Add %s, on which io.jfabric:jfabric depends."
          .formatted(
              name,
              name.startsWith("org.bytedeco.")
                  ? "org.bytedeco:javacpp"
                  : "the jfabric-bindings jars");
    }
    if (error instanceof UnsatisfiedLinkError) {
      return String.valueOf(error.getMessage()); // The loader has put the remedy in.
    }
    Throwable cause = error.getCause() == null ? error : error.getCause();
    return "jfabric's native code did not load (" + cause + ").";
  }
}
