package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** jfabric and its rivals take turns at a workload, so that all meet the same weather. */
final class Duel implements Row {
  /** Follows a row's name in the finding about its 99th percentile. */
  static final String TAIL = " p99";

  /** An undecided verdict gets up to so many times the usual number of turns. */
  private static final int MOST_TURNS = 3;

  private final String name;
  private final Workload workload;
  private final List<Party> parties = new ArrayList<>();
  private boolean reuses = true;

  /**
   * A contestant and its targets.
   *
   * @param isAlternative whether it is another set-up of the party before it
   */
  private record Party(
      String label,
      Contestant.Entry entry,
      @Nullable Target target,
      @Nullable Target tail,
      boolean isAlternative) {}

  Duel(Workload workload) {
    this(workload.name(), workload, JfabricPerf.with());
  }

  Duel(String name, Workload workload, Contestant.Entry subject) {
    this.name = name;
    this.workload = workload;
    parties.add(new Party("jfabric", subject, null, null, false));
  }

  Duel against(String label, Contestant.Entry rival, @Nullable Target target) {
    return against(label, rival, target, null);
  }

  /** With a second target, for the 99th percentile. */
  Duel against(
      String label, Contestant.Entry rival, @Nullable Target target, @Nullable Target tail) {
    parties.add(new Party(label, rival, target, tail, false));
    return this;
  }

  /** Another set-up of the last rival. The faster of the two is listed first, and is the target. */
  Duel orIfFaster(String label, Contestant.Entry rival) {
    Party last = parties.get(parties.size() - 1);
    parties.add(new Party(label, rival, last.target, last.tail, true));
    return this;
  }

  /**
   * For a workload that has no reusing form, so that the target of no allocation is not its own.
   */
  Duel allocating() {
    reuses = false;
    return this;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Optional<Row> targetsOnly() {
    Duel judged = new Duel(name, workload, parties.get(0).entry);
    judged.reuses = reuses;
    parties.stream().filter(party -> party.target != null).forEach(judged.parties::add);
    return judged.parties.size() > 1 ? Optional.of(judged) : Optional.empty();
  }

  @Override
  public boolean isKey() {
    return parties.stream()
        .anyMatch(party -> party.target != null && KeyTargets.ALL.contains(party.target));
  }

  @Override
  public boolean isCoveredBy(List<Finding> findings) {
    List<String> measured = findings.stream().map(Finding::rivalLabel).toList();
    return parties.stream().skip(1).map(Party::label).allMatch(measured::contains);
  }

  @Override
  public List<Kept> kept() {
    return parties.stream()
        .flatMap(party -> party.entry instanceof Kept kept ? Stream.of(kept) : Stream.empty())
        .toList();
  }

  @Override
  public List<Finding> run(Lab lab) throws IOException {
    List<Player> players = parties.stream().map(party -> new Player(party, lab)).toList();
    Player subject = players.get(0);
    List<Player> rivals = new ArrayList<>(players.subList(1, players.size()));
    try {
      for (int turn = 0; turn < lab.samples(); turn++) {
        takeTurn(subject, rivals);
      }
      preferFaster(rivals);
      long extraTurns = lab.smoke() ? 0 : (MOST_TURNS - 1L) * lab.samples();
      // Where a turn takes far longer than its rounds, as when a program starts, the time ends it.
      long deadline = System.nanoTime() + 4 * extraTurns * lab.sampleTime().toNanos();
      List<Player> open = rivals;
      for (long turn = 0; turn < extraTurns && System.nanoTime() - deadline < 0; turn++) {
        open = open.stream().filter(rival -> rival.isUndecided(subject)).toList();
        if (!open.isEmpty()) {
          takeTurn(subject, open);
        }
      }
      if (lab.profiles()) {
        profileIfMissed(subject, rivals);
      }
    } finally {
      players.forEach(Player::close);
    }
    return rivals.isEmpty()
        ? List.of(new Finding(name, workload.unit(), subject.means, null, null))
        : Stream.concat(
                rivals.stream().map(rival -> rival.mean(subject)),
                rivals.stream().flatMap(rival -> rival.tail(subject).stream()))
            .toList();
  }

  /** By the median of their turns' ratios. The best of each turn would favour them by its noise. */
  private void preferFaster(List<Player> rivals) {
    for (int place = 1; place < rivals.size(); place++) {
      if (rivals.get(place).party.isAlternative) {
        if (rivals.get(place).isFasterThan(rivals.get(place - 1))) {
          Collections.swap(rivals, place - 1, place);
        }
        rivals.get(place).isJudged = false;
      }
    }
  }

  /**
   * A rival that starts anew for each round is left out, since its start would fill the profile.
   */
  private static void profileIfMissed(Player subject, List<Player> rivals) throws IOException {
    List<Player> ahead = rivals.stream().filter(rival -> rival.isAheadOf(subject)).toList();
    if (!ahead.isEmpty()) {
      subject.profile();
    }
    for (Player rival : ahead) {
      if (rival.party.entry instanceof Kept) {
        rival.profile();
      }
    }
  }

  /** A rival that fails leaves the row, so that the other comparisons are not lost with it. */
  private static void takeTurn(Player subject, List<Player> rivals) throws IOException {
    subject.play(0);
    for (Player rival : rivals) {
      try {
        if (!rival.failed) {
          rival.play(subject.count);
        }
      } catch (IOException failure) {
        System.err.println(rival.party.label + ": " + failure.getMessage());
        rival.failed = true;
      }
    }
  }

  private final class Player {
    private final Party party;
    private final Lab lab;
    private final Series tails;
    private Series means;
    private @Nullable Contestant contestant;
    private long count;
    private boolean failed;
    private boolean isJudged = true;

    Player(Party party, Lab lab) {
      this.party = party;
      this.lab = lab;
      means = new Series(party.label);
      tails = new Series(party.label);
    }

    void play(long firstCount) throws IOException {
      if (contestant == null) {
        contestant = party.entry.start(lab, workload);
        count = firstCount;
      }
      Contestant.Sample sample = contestant.sample(count);
      means.add(figure(sample.nanos()));
      if (sample.tailNanos().isPresent() && parties.stream().anyMatch(any -> any.tail != null)) {
        tails.add(figure(sample.tailNanos().getAsDouble()));
      }
      if (reuses) {
        sample.allocatedBytes().ifPresent(means::addAllocation);
      }
      count = lab.iterations(sample.nanos());
    }

    void profile() throws IOException {
      Contestant running = Objects.requireNonNull(contestant);
      means = means.with(Profile.of(lab.cpus(), () -> running.sample(count)));
    }

    /** One that failed may have been the faster, so it takes the target and leaves no verdict. */
    boolean isFasterThan(Player other) {
      if (failed || other.failed) {
        return failed;
      }
      double ratio = means.over(other.means).median();
      return (workload.isRate() || workload.isBandwidth()) ? ratio > 1 : ratio < 1;
    }

    /** Whether jfabric misses a target beside this rival. */
    boolean isAheadOf(Player subject) {
      return Stream.concat(Stream.of(mean(subject)), tail(subject).stream())
          .flatMap(finding -> Verdict.onSpeed(finding).stream())
          .anyMatch(verdict -> !verdict.isMet());
    }

    private double figure(double nanos) throws IOException {
      if (!Double.isFinite(nanos) || nanos <= 0) {
        throw new IOException(party.label + " took " + nanos + " ns in " + name + ".");
      }
      return workload.figure(nanos);
    }

    Finding mean(Player subject) {
      Series mine = failed ? new Series(party.label) : means;
      return new Finding(
          name, workload.unit(), subject.means, mine, isJudged ? party.target : null);
    }

    Optional<Finding> tail(Player subject) {
      return party.tail == null || failed || !isJudged
          ? Optional.empty()
          : Optional.of(
              new Finding(name + TAIL, workload.unit(), subject.tails, tails, party.tail));
    }

    boolean isUndecided(Player subject) {
      return mean(subject).isUndecided() || tail(subject).filter(Finding::isUndecided).isPresent();
    }

    void close() {
      if (contestant != null) {
        contestant.close();
      }
    }
  }
}
