/**
 * What a backend implements. A backend only translates: ordering, retries, deadlines, the life of
 * memory, failure and closing are the engine's. This package is not part of the public API.
 */
@NullMarked
package io.jfabric.spi;

import org.jspecify.annotations.NullMarked;
