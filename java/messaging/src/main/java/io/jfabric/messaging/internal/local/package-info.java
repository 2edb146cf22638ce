/** How the messenger and the layers above it pack memory, and lend it within a host. */
@NullMarked
package io.jfabric.messaging.internal.local;

import org.jspecify.annotations.NullMarked;
