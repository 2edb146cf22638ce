package io.jfabric.testkit.internal;

import io.jfabric.testkit.Traffic;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One attachment to the network, and the cues that wait there. Guarded by its wire. */
public final class Device {
  final String name;
  final Set<Device> cutFrom = new HashSet<>();
  boolean cutFromAll;
  boolean silent;
  boolean congested;

  /** Counts resumes: a completion is withheld only during the period in which it was picked. */
  int period;

  private final List<Traffic> failures = new ArrayList<>();
  private final List<Traffic> withholdings = new ArrayList<>();

  Device(String name) {
    this.name = name;
  }

  /** Fails one more operation of this kind. */
  public void failNext(Traffic kind) {
    failures.add(kind);
  }

  /** Withholds one more completion of this kind. */
  public void withholdNext(Traffic kind) {
    withholdings.add(kind);
  }

  /** Holds traffic in both directions. */
  public void silence() {
    silent = true;
  }

  /** Refuses whatever is sent. */
  public void congest() {
    congested = true;
  }

  /** Drops every cue but a cut. */
  public void resume() {
    silent = false;
    congested = false;
    period++;
    failures.clear();
    withholdings.clear();
  }

  boolean isCutFrom(Device other) {
    return cutFromAll || cutFrom.contains(other);
  }

  boolean takeFailure(@Nullable Traffic kind) {
    return kind != null && failures.remove(kind);
  }

  boolean takeWithholding(@Nullable Traffic kind) {
    return kind != null && withholdings.remove(kind);
  }
}
