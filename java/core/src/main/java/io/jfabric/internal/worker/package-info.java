/**
 * Fabrics, workers and endpoints: they enter the guard, wire the packages below, and close them.
 * Unless a type says otherwise, it belongs to one worker, and is used only inside that worker's
 * guard.
 */
@NullMarked
package io.jfabric.internal.worker;

import org.jspecify.annotations.NullMarked;
