/**
 * What all operations share: the record, the submit routine, queues, bounds and completion. Unless
 * a type says otherwise, it belongs to one worker, and is used only inside that worker's guard.
 */
@NullMarked
package io.jfabric.internal.op;

import org.jspecify.annotations.NullMarked;
