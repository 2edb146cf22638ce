/** Counts the instructions of an operation, which do not change with the machine's speed. */
@NullMarked
package io.jfabric.benchmarks.instructions;

import org.jspecify.annotations.NullMarked;
