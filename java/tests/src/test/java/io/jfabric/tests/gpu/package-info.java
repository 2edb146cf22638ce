/** GPU memory: on the testkit's GPU, and under {@code ci/test-gpu} on CUDA. */
@NullMarked
package io.jfabric.tests.gpu;

import org.jspecify.annotations.NullMarked;
