/** Mechanisms that the engine shares with the layers above it. */
@NullMarked
package io.jfabric.internal.support;

import org.jspecify.annotations.NullMarked;
