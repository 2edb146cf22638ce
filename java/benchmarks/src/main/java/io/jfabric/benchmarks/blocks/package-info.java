/** One block server with its clients, on a service and on blocking sockets. */
@NullMarked
package io.jfabric.benchmarks.blocks;

import org.jspecify.annotations.NullMarked;
