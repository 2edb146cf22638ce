package io.jfabric.ofi;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.host.LibraryLoading;
import java.util.Arrays;

/** The loaded libfabric, and how its text and failures reach Java. Thread-safe. */
final class Library {
  private static final int OLDEST = version(1, 17);
  private static final int USUAL_BYTES = 4096;

  /** A native function that fills an array, and returns the whole length or a negative error. */
  interface Filler {
    int fill(byte[] out, int capacity);
  }

  private Library() {}

  /** Why libfabric cannot be used, and what to do; empty if it can. The first call loads it. */
  static String unavailable() {
    return Loading.PROBLEM;
  }

  static int version(int major, int minor) {
    return major << 16 | minor;
  }

  static int version() {
    return OfiDatapath.jf_ofi_library_version();
  }

  static String versionText() {
    return (version() >> 16) + "." + (version() & 0xffff);
  }

  static String path() {
    return text((out, capacity) -> OfiDatapath.jf_ofi_library_path(out, capacity));
  }

  static String errorText(int code) {
    return text((out, capacity) -> OfiDatapath.jf_ofi_error_text(code, out, capacity));
  }

  static String text(Filler filler) {
    return new String(bytes(filler), UTF_8);
  }

  static byte[] bytes(Filler filler) {
    return bytes(USUAL_BYTES, filler);
  }

  /** A filler runs twice if it has more bytes than expected. */
  static byte[] bytes(int expected, Filler filler) {
    byte[] out = new byte[expected];
    while (true) {
      int length = filler.fill(out, out.length);
      if (length < 0) {
        throw NativeError.of(length).unavailable("libfabric refused a query", "");
      }
      if (length <= out.length) {
        return Arrays.copyOf(out, length);
      }
      out = new byte[length];
    }
  }

  private static final class Loading {
    static final String PROBLEM = LibraryLoading.attempt(Loading::load);

    private static String load() {
      // Loading fills in the defaults of the bindings, which these must come before.
      Quirk.setEnvironment();
      if (version() < OLDEST) {
        return "libfabric " + versionText() + " is too old. Install libfabric 1.17 or later.";
      }
      return "";
    }
  }
}
