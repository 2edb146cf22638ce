/** Lists of transfers beside single ones. */
@NullMarked
package io.jfabric.benchmarks.lists;

import org.jspecify.annotations.NullMarked;
