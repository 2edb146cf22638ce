package io.jfabric.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProfileTest {
  private static final String REPORT =
      """
      # Overhead;Samples;CPU;Command        ;Shared Object    ;Symbol
       30.00%;300  ;002;swapper        ;[kernel.kallsyms];[k] pv_native_safe_halt
       4.00%;40    ;002;java           ;[kernel.kallsyms];[k] _copy_from_iter
       2.00%;20    ;002;java           ;[kernel.kallsyms];[k] tcp_sendmsg
       1.00%;10    ;002;C2 CompilerThre;libjvm.so        ;[.] PhaseIdealLoop::is_dominator
       3.00%;30    ;002;java           ;[JIT] tid 7      ;[.] 0x00007f0000001000
       5.00%;50    ;003;java           ;libjniOfiDatapath.so (deleted);[.] 0x0000000000001000
       15.00%;150  ;003;java           ;libc.so.6        ;[.] epoll_wait
       1.00%;10    ;003;perf           ;[kernel.kallsyms];[k] vfs_write
      """;

  @Test
  void eachSideIsSharedOutWithoutIdleTimeOrPerfItself() throws IOException {
    assertThat(Profile.parse(List.of(2, 3), REPORT).cells())
        .containsExactly("10 / 0", "40 / 0", "20 / 0", "0 / 25", "30 / 0", "0 / 75");
  }

  @Test
  void reportInAnotherFormatIsRefused() {
    assertThatIOException()
        .isThrownBy(() -> Profile.parse(List.of(2, 3), REPORT.replace(';', ' ')))
        .withMessageContaining("no samples");
  }
}
