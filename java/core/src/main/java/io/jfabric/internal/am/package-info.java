/**
 * Active messages, which also carry link frames. Unless a type says otherwise, it belongs to one
 * worker, and is used only inside that worker's guard.
 */
@NullMarked
package io.jfabric.internal.am;

import org.jspecify.annotations.NullMarked;
