package io.jfabric.bindings.boot;

import java.util.Map;
import org.bytedeco.javacpp.Loader;

/** Loads libfabric and UCX so that the JVM survives them. Any thread may call it. */
public final class Boot {
  private Boot() {}

  /**
   * Loads the JNI library of a preset class, and with it the library that it binds. Every preset
   * calls this from its static initializer, so applications need not.
   *
   * @throws UnsatisfiedLinkError if the library is missing; the message says what to install
   */
  @SuppressWarnings("try")
  public static void load(Class<?> preset, NativeLibrary library) {
    if (!Loader.isLoadLibraries()) {
      return; // JavaCPP is generating code.
    }
    for (Map.Entry<String, String> setting : library.environmentDefaults()) {
      setEnvIfUnset(setting.getKey(), setting.getValue());
    }
    // UCX reads its variables as it loads, and the loader's errors are matched in English.
    long locale = NativeBoot.jf_locale_use_c();
    // The defaults are not enough: the user may have overridden them.
    try (SignalHandlers saved = SignalHandlers.save()) {
      try {
        JniLibrary.load(preset);
      } catch (UnsatisfiedLinkError e) {
        if (!String.valueOf(e.getMessage()).contains("cannot open shared object file")) {
          throw library.unloadable(e);
        }
        if (!BundledRuntime.load(library)) {
          throw library.unavailable(e);
        }
        JniLibrary.load(preset);
      }
    } finally {
      NativeBoot.jf_locale_restore(locale);
    }
  }

  /**
   * Sets a variable in the environment that native code sees, unless it is set already. Both
   * libraries read most variables once, so call this before using any of their binding classes.
   * {@link System#getenv()} goes on showing the environment that the process started with.
   *
   * @return whether this call set the variable
   * @throws IllegalArgumentException if the name or the value cannot be part of an environment
   */
  public static synchronized boolean setEnvIfUnset(String name, String value) {
    if (name.isEmpty() || name.contains("=") || name.contains("\0") || value.contains("\0")) {
      throw new IllegalArgumentException(
          "An environment variable needs a name without '=', and neither name nor value may hold"
              + " a NUL character");
    }
    // The JVM copies the environment at the first such call, which must precede our changes.
    if (System.getenv(name) != null) {
      return false;
    }
    int result = NativeBoot.jf_setenv_if_unset(name, value);
    if (result < 0) {
      throw new OutOfMemoryError("Cannot set " + name + " (errno " + -result + ")");
    }
    return result == 1;
  }
}
