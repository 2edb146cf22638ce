/**
 * Who may enter a worker, one poll of it, and the waits. Unless a type says otherwise, it is used
 * only inside its worker's {@code ThreadGuard}.
 */
@NullMarked
package io.jfabric.internal.poll;

import org.jspecify.annotations.NullMarked;
