/** Spark's shuffle over the fabric. Users name {@link io.jfabric.spark.FabricShuffleManager}. */
@NullMarked
package io.jfabric.spark;

import org.jspecify.annotations.NullMarked;
