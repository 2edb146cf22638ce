/**
 * RDMA-class networking for Java: tagged messages, one-sided operations, streams and active
 * messages over libfabric and UCX. Start with {@link io.jfabric.Fabric}.
 *
 * <p>The interfaces of this package are implemented by jfabric alone, and may gain methods; only
 * the functional interfaces are for applications to implement. Misuse is an exception at the call:
 * {@link java.lang.IllegalStateException} for a closed object, the wrong thread or a request that
 * is still in flight; {@link java.lang.IndexOutOfBoundsException} for a range; {@link
 * java.lang.NullPointerException} for a null; {@link java.lang.IllegalArgumentException} for any
 * other argument; {@link java.lang.UnsupportedOperationException} for a missing {@link
 * io.jfabric.Capability}.
 */
@NullMarked
package io.jfabric;

import org.jspecify.annotations.NullMarked;
