package io.jfabric.ofi;

import io.jfabric.Option;
import io.jfabric.Workaround;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.spi.Settings;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** The groups of workarounds that redirect libfabric's calls for the whole process. Thread-safe. */
@SuppressWarnings("UnsafeFinalization") // The number of a group is no handle.
enum Redirections {
  /** Keeps the rest of a truncated message from taking memory. */
  TRUNCATION(OfiDatapath.JF_OFI_REDIRECT_TRUNCATION, Quirk.BREAKS_ON_TRUNCATION),

  /** Keeps a dead peer's lock and memory from doing harm. It needs the group above. */
  SHM(OfiDatapath.JF_OFI_REDIRECT_SHM, Quirk.NEGLECTS_LOST_PEERS);

  private final int nativeGroup;
  private final Quirk quirk;

  Redirections(int nativeGroup, Quirk quirk) {
    this.nativeGroup = nativeGroup;
    this.quirk = quirk;
  }

  /** Those that a provider needs, in the order in which they are installed. */
  static List<Redirections> of(String provider) {
    Set<Quirk> quirks = Quirk.of(provider, Library.version());
    return Arrays.stream(values()).filter(group -> quirks.contains(group.quirk)).toList();
  }

  Workaround describe(Settings settings) {
    return new Workaround(name().toLowerCase(Locale.ROOT), offReason(settings), Set.of());
  }

  /** Why it is not used, and the remedy; empty if it is. */
  String offReason(Settings settings) {
    if (!settings.get(Option.WORKAROUNDS)) {
      return "The option workarounds is false. Set it to true.";
    }
    if (!OfiDatapath.jf_ofi_can_redirect(nativeGroup)) {
      return "The calls of this build of libfabric cannot be redirected. Use another build.";
    }
    return this == SHM ? TRUNCATION.offReason(settings) : "";
  }

  /** Does nothing if it is off, or if any class loader has installed it. */
  void install(Settings settings) {
    if (offReason(settings).isEmpty()) {
      OfiDatapath.jf_ofi_redirect(nativeGroup);
    }
  }
}
