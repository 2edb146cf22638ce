/**
 * Numbered processes that broadcast, reduce and exchange data. Start with {@link
 * io.jfabric.collectives.Group}.
 *
 * <p>The interfaces of this package are implemented by jfabric alone, and may gain methods.
 */
@NullMarked
package io.jfabric.collectives;

import org.jspecify.annotations.NullMarked;
