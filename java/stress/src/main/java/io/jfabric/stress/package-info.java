/** jcstress tests. Those that need a package's own members lie in that package. */
@NullMarked
package io.jfabric.stress;

import org.jspecify.annotations.NullMarked;
