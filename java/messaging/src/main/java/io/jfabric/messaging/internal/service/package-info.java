/** A messenger on threads of its own, for callers on any thread. */
@NullMarked
package io.jfabric.messaging.internal.service;

import org.jspecify.annotations.NullMarked;
