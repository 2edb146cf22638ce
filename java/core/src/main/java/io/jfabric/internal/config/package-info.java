/** What a worker is set up with, and what its transport allows. */
@NullMarked
package io.jfabric.internal.config;

import org.jspecify.annotations.NullMarked;
