package io.jfabric.netty.suite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.commons.support.AnnotationSupport.isAnnotated;
import static org.junit.platform.commons.support.HierarchyTraversalMode.TOP_DOWN;
import static org.junit.platform.commons.support.ReflectionSupport.findAllClassesInPackage;
import static org.junit.platform.commons.support.ReflectionSupport.findMethods;

import io.netty.testsuite.transport.socket.AbstractSocketTest;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.platform.commons.annotation.Testable;

/** A new version of Netty may bring new tests. */
class CompletenessTest {
  @Test
  void everySocketTestIsRunOrListedInTheManual() throws Exception {
    Set<String> left = new TreeSet<>();
    findAllClassesInPackage(
            AbstractSocketTest.class.getPackageName(),
            type -> !type.getSimpleName().contains("Datagram"),
            name -> true)
        .forEach(type -> testsOf(type).forEach(test -> left.add(nameOf(type, test))));

    Stream.of(ConnectionSuiteTest.class, DataSuiteTest.class, SlowSuiteTest.class)
        .flatMap(suite -> Arrays.stream(suite.getDeclaredClasses()))
        .forEach(nested -> strikeOut(nested, left));
    strikeOut(LargeCertificateTest.ORIGINAL, left);

    String manual = Files.readString(Path.of("../../docs/contributing/layer-tests.md"));
    assertThat(left)
        .containsExactly(
            "ServerSocketSuspendTest.testSuspendAndResumeAccept",
            "SocketShutdownOutputBySelfTest.testWriteAfterShutdownOutputNoWritabilityChange");
    assertThat(manual).contains(left);
  }

  private static void strikeOut(Class<?> run, Set<String> left) {
    for (Method test : findMethods(run, CompletenessTest::isTest, TOP_DOWN)) {
      if (!isAnnotated(test, Disabled.class)) {
        for (Class<?> type = run; type != null; type = type.getSuperclass()) {
          left.remove(nameOf(type, test));
        }
      }
    }
  }

  private static List<Method> testsOf(Class<?> type) {
    return Arrays.stream(type.getDeclaredMethods()).filter(CompletenessTest::isTest).toList();
  }

  private static boolean isTest(Method method) {
    return isAnnotated(method, Testable.class);
  }

  private static String nameOf(Class<?> type, Method test) {
    return type.getSimpleName() + "." + test.getName();
  }
}
