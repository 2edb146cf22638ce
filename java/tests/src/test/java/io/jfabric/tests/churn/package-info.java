/** Servers that outlive many clients. {@code ci/test-churn} runs them at their full size. */
@NullMarked
package io.jfabric.tests.churn;

import org.jspecify.annotations.NullMarked;
