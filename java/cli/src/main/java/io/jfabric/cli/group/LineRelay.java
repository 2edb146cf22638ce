package io.jfabric.cli.group;

import io.jfabric.cli.shell.Caught;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;

/** A thread that copies one output of a rank, with a prefix on each line. Thread-safe. */
final class LineRelay {
  private static final int LONGEST_LINE = 1 << 16;

  private final Thread thread;
  private volatile boolean writing;

  private LineRelay(BufferedReader from, PrintWriter to, String prefix, Caught caught) {
    thread =
        new Thread(
            () -> {
              try {
                copy(from, to, prefix);
              } catch (RuntimeException | Error thrown) {
                caught.keep(thrown);
              }
            },
            "output of a rank");
  }

  static LineRelay start(BufferedReader from, PrintWriter to, String prefix, Caught caught) {
    LineRelay relay = new LineRelay(from, to, prefix, caught);
    relay.thread.setDaemon(true);
    relay.thread.start();
    return relay;
  }

  boolean isWriting() {
    return writing && thread.isAlive();
  }

  /** False if it has not ended in this time. */
  boolean awaitEnd(long millis) throws InterruptedException {
    thread.join(millis);
    return !thread.isAlive();
  }

  private void copy(BufferedReader from, PrintWriter to, String prefix) {
    StringBuilder line = new StringBuilder();
    try (from) {
      for (int next = from.read(); next >= 0; next = from.read()) {
        if (next != '\n') {
          line.append((char) next);
        }
        if (next == '\n' || line.length() >= LONGEST_LINE) {
          write(to, prefix + line);
          line.setLength(0);
        }
      }
    } catch (IOException closed) {
      line.append("(the rest is lost)");
    }
    if (!line.isEmpty()) {
      write(to, prefix + line);
    }
  }

  private void write(PrintWriter to, String line) {
    writing = true;
    to.println(line);
    writing = false;
  }
}
