/**
 * Numbered processes that broadcast, gather and reduce. Start with {@link
 * io.jfabric.collectives.Group}.
 *
 * <p>The interfaces of this package are implemented by jfabric alone, and may gain methods.
 */
@NullMarked
package io.jfabric.collectives;

import org.jspecify.annotations.NullMarked;
