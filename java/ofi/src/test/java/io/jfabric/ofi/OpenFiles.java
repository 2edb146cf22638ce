package io.jfabric.ofi;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Objects;

/** This process's open files, besides the cgroup's, which the JIT compiler reads all the time. */
final class OpenFiles {
  private OpenFiles() {}

  static int count() {
    int count = 0;
    for (File file : Objects.requireNonNull(new File("/proc/self/fd").listFiles())) {
      try {
        count += Files.readSymbolicLink(file.toPath()).startsWith("/sys/fs/cgroup") ? 0 : 1;
      } catch (IOException closedMeanwhile) {
        // As the listing's own descriptor always is.
      }
    }
    return count;
  }
}
