package io.jfabric.benchmarks.blocks;

import java.io.IOException;

/** A way to serve and to fetch blocks. Thread-safe. */
interface Stack {
  /** One client thread's. */
  interface Client {
    /** Fetches and verifies the next request's blocks, and returns their bytes. */
    long fetch(Store store) throws IOException;
  }

  /** Serves on daemon threads, and returns the port. */
  int serve() throws IOException;

  Client connect(int port) throws IOException;
}
