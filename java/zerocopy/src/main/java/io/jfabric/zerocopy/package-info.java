/**
 * Moves large buffers between their owners by the shortest path. Start with {@link
 * io.jfabric.zerocopy.ZeroCopy}.
 *
 * <p>The interfaces of this package are implemented by jfabric alone, and may gain methods.
 */
@NullMarked
package io.jfabric.zerocopy;

import org.jspecify.annotations.NullMarked;
