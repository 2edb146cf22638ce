package io.jfabric.tests.hosts;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Leaves a test to {@code ci/test-hosts}. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(
    named = "jfabric.test.soak",
    matches = "true",
    disabledReason = "ci/test-hosts runs it")
@interface Slow {}
