package io.jfabric.bindings.boot;

import org.bytedeco.javacpp.Loader;
import org.bytedeco.javacpp.annotation.NoException;
import org.bytedeco.javacpp.annotation.Platform;
import org.bytedeco.javacpp.annotation.Properties;

/** Tells JavaCPP how to generate {@code NativeBoot} from the headers of {@code cpp/boot}. */
@Properties(
    value =
        @Platform(
            value = "linux",
            library = "jniNativeBoot#",
            include = {
              "jfabric/boot.h",
              "jfabric/memory.h",
              "jfabric/monitor.h",
              "jfabric/sleeper.h"
            }),
    global = "io.jfabric.bindings.boot.NativeBoot")
@NoException
public class BootPreset {
  static {
    if (Loader.isLoadLibraries()) {
      JavaCppSettings.applyDefaults();
      JniLibrary.load(BootPreset.class);
      ClassLoader own = BootPreset.class.getClassLoader();
      if (own == Loader.class.getClassLoader() && own != ClassLoader.getSystemClassLoader()) {
        PointerCollector.takeOver();
      }
    }
  }

  /** For JavaCPP and the generated class. */
  public BootPreset() {}
}
