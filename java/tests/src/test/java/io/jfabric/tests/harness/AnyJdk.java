package io.jfabric.tests.harness;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;

/**
 * A slow test of the kernel's or a library's behaviour, in which the JDK has no part. {@code
 * ci/test} runs it on the default JDK alone, and {@code ci/test-long} on JDK 25 too.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@DisabledIfSystemProperty(named = Suite.PREFIX + "secondJdk", matches = "true")
public @interface AnyJdk {}
