/**
 * Ordered, flow-controlled messages of any size, striped over several rails and restarted when one
 * fails. Start with {@link io.jfabric.messaging.Messenger}.
 *
 * <p>The interfaces of this package are implemented by jfabric alone, and may gain methods; only
 * {@link io.jfabric.messaging.Message.Handler} is for applications to implement.
 */
@NullMarked
package io.jfabric.messaging;

import org.jspecify.annotations.NullMarked;
