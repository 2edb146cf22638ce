package io.jfabric.bindings.boot;

import java.util.List;
import java.util.Map;

/** A communication library, and what it needs to live inside a JVM. Any thread may use it. */
public enum NativeLibrary {
  /** libfabric. */
  LIBFABRIC("libfabric", "libfabric1", "libfabric"),
  /** UCX. */
  UCX("UCX", "libucx0", "ucx");

  private final String title;
  private final String debianPackage;
  private final String rpmPackage;

  NativeLibrary(String title, String debianPackage, String rpmPackage) {
    this.title = title;
    this.debianPackage = debianPackage;
    this.rpmPackage = rpmPackage;
  }

  /** The variables to set before the library loads, unless the user has set them. */
  List<Map.Entry<String, String>> environmentDefaults() {
    if (this == LIBFABRIC) {
      return List.of(
          // A library that libfabric links takes SIGSEGV and others in its constructor.
          Map.entry("IPATH_NO_BACKTRACE", "1"),
          // The registration cache's monitor patches the allocator of the running process.
          Map.entry("FI_MR_CACHE_MONITOR", "disabled"),
          Map.entry("FI_MR_CACHE_MAX_COUNT", "0"));
    }
    return List.of(
        // UCX takes SIGSEGV, SIGBUS, SIGILL and SIGFPE for backtraces, and SIGHUP for debugging.
        Map.entry("UCX_ERROR_SIGNALS", ""),
        Map.entry("UCX_DEBUG_SIGNO", "0"),
        // Memory events patch mmap, munmap, madvise and brk in the running process.
        Map.entry("UCX_MEM_EVENTS", "no"),
        // Standard output belongs to the application.
        Map.entry("UCX_LOG_FILE", "stderr"));
  }

  /** The error for a file that the dynamic linker does not find. */
  UnsatisfiedLinkError unavailable(UnsatisfiedLinkError cause) {
    return explained(
        cause,
        "Install it with `apt install %s` or `dnf install %s`, or add its folder to LD_LIBRARY_PATH."
            .formatted(debianPackage, rpmPackage));
  }

  /** The error for a file that the dynamic linker finds, and cannot use. */
  UnsatisfiedLinkError unloadable(UnsatisfiedLinkError cause) {
    String reason = String.valueOf(cause.getMessage());
    if (!reason.startsWith("/")) {
      return cause; // Not the linker's words, but ours.
    }
    return explained(
        cause,
        reason.contains(JniLibrary.NO_EXECUTION)
            ? "Put that file on a file system that is not mounted noexec."
            : "That file is damaged, too old or for another system; LD_DEBUG=libs shows where it is found.");
  }

  private UnsatisfiedLinkError explained(UnsatisfiedLinkError cause, String remedy) {
    // The JVM puts the path of our temporary copy before the dynamic linker's words.
    String reason = String.valueOf(cause.getMessage()).replaceAll("/\\S*/libjni\\w+\\.so: ", "");
    UnsatisfiedLinkError error =
        new UnsatisfiedLinkError("Cannot load %s (%s). %s".formatted(title, reason, remedy));
    error.initCause(cause);
    return error;
  }
}
