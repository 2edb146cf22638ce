/**
 * Connections: how they are made, their states, their link frames, and how they end. Unless a type
 * says otherwise, it belongs to one worker, and is used only inside that worker's guard.
 */
@NullMarked
package io.jfabric.internal.connection;

import org.jspecify.annotations.NullMarked;
