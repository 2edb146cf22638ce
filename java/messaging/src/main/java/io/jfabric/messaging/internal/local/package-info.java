/** Copies within one process or one host, which groups use too. */
@NullMarked
package io.jfabric.messaging.internal.local;

import org.jspecify.annotations.NullMarked;
