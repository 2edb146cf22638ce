package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_captured_log;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_library_path;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_library_version;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_status_text;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.FabricException;
import io.jfabric.host.LibraryLoading;
import io.jfabric.internal.text.Text;
import java.util.Arrays;

/** The loaded UCX, and how its text and failures reach Java. Thread-safe. */
final class Library {
  static final int OLDEST = version(1, 13);

  // Magnitudes of ucs_status_t.
  static final int IO_ERROR = 3;
  static final int NO_MEMORY = 4;
  static final int INVALID_PARAMETER = 5;
  static final int BUSY = 15;
  static final int ALREADY_EXISTS = 18;
  static final int EXCEEDS_LIMIT = 21;

  private static final int USUAL_BYTES = 1024;

  /** A native function that fills an array, and returns the whole length or a negative status. */
  interface Filler {
    int fill(byte[] out, int capacity);
  }

  private Library() {}

  /** Why UCX cannot be used, and what to do; empty if it can. The first call loads it. */
  static String unavailable() {
    return Loading.PROBLEM;
  }

  static int version(int major, int minor) {
    return major << 16 | minor << 8;
  }

  static int version() {
    return jf_ucx_library_version();
  }

  static String versionText() {
    int version = version();
    return (version >> 16) + "." + (version >> 8 & 0xff) + "." + (version & 0xff);
  }

  static String path() {
    return text("dladdr", (out, capacity) -> jf_ucx_library_path(out, capacity));
  }

  static String statusText(int code) {
    return text("ucs_status_string", (out, capacity) -> jf_ucx_status_text(-code, out, capacity));
  }

  static String text(String call, Filler filler) {
    return new String(bytes(call, filler), UTF_8);
  }

  static byte[] bytes(String call, Filler filler) {
    byte[] out = new byte[USUAL_BYTES];
    while (true) {
      int length = filler.fill(out, out.length);
      if (length < 0) {
        throw failure("UCX refused a query", call, length);
      }
      if (length <= out.length) {
        return Arrays.copyOf(out, length);
      }
      out = new byte[length];
    }
  }

  /** The exception for the negative result of the call that this thread has just made. */
  static FabricException failure(String what, String call, long result) {
    return new FabricException(explain(what, call, result), call, code(result), null);
  }

  /** One sentence on such a result, with what UCX logged about it. */
  static String explain(String what, String call, long result) {
    String logged = text("ucs_log", (out, capacity) -> jf_ucx_captured_log(out, capacity));
    String detail = logged.isEmpty() ? "" : "; " + Text.printable(logged);
    return what + " (" + call + ": " + statusText(code(result)) + detail + ").";
  }

  static int code(long result) {
    return (int) -result;
  }

  private static final class Loading {
    static final String PROBLEM = LibraryLoading.attempt(Loading::load);

    private static String load() {
      return version() >= OLDEST
          ? ""
          : "UCX " + versionText() + " is too old. Install UCX 1.13 or later.";
    }
  }
}
