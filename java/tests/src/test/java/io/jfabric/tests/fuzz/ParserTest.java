package io.jfabric.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Suite;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded damage to each target's samples; a hundred times as much when soaking. */
@Timeout(value = 30, unit = TimeUnit.MINUTES) // For soaks; each wait has its own deadline.
class ParserTest {
  /** The jars that classes load from stay open. */
  private static final int SPARE_DESCRIPTORS = 20;

  static List<String> targets() {
    return Trial.names();
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("targets")
  void soundInputIsAcceptedAndDamagedInputDoesNoHarm(String name) throws Exception {
    Random random = new Random(Long.getLong("jfabric.test.seed", 1));
    int descriptors = Self.descriptors();
    try (Trial trial = new Trial(name)) {
      List<byte[]> samples = trial.target.samples();
      for (byte[] sample : samples) {
        assertThat(trial.accepts(sample))
            .as("%s takes sample %d", name, samples.indexOf(sample))
            .isTrue();
      }
      int rounds = trial.target.rounds() * (Suite.isSoak() ? 100 : 1);
      int refused = 0;
      for (byte[] wreck : trial.target.wrecks()) {
        refused += trial.accepts(wreck) ? 0 : 1;
      }
      for (int round = 0; round < rounds; round++) {
        byte[] damaged = Mutations.of(samples.get(round % samples.size()), random);
        refused += trial.accepts(damaged) ? 0 : 1;
      }

      assertThat(refused).as("refusals by %s", name).isStrictlyBetween(0, rounds);
    }
    assertThat(Self.descriptors()).isLessThan(descriptors + SPARE_DESCRIPTORS);
  }

  @Test
  void rendezvousReplyWithoutAReasonOrOfAnUnknownKindIsDamaged() throws Exception {
    try (Trial trial = new Trial("rendezvous-reply")) {
      assertThat(trial.accepts(Inputs.hex("4a4647520100020000000000"))).isFalse();
      assertThat(trial.accepts(Inputs.hex("4a464752010003000100000021"))).isFalse();
    }
  }
}
