package io.jfabric.ofi;

import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Offer.Medium;
import java.util.List;
import java.util.Set;

/**
 * A transport's name, and what stands behind it. Immutable.
 *
 * @param kind the part of the name after the colon
 * @param query what libfabric is asked for
 * @param advice the likely reason, and what to do, if libfabric finds nothing
 */
record Provider(String kind, String query, Medium medium, int rank, String advice) {
  private static final String NO_INTERFACE =
      "Check that a network interface is up and has an IP address.";

  /** Best first. */
  static final List<Provider> WELL_KNOWN =
      List.of(
          new Provider(
              "verbs",
              "verbs;ofi_rxm",
              Medium.RDMA,
              Offer.RANK_HARDWARE,
              "Check the link with `ibv_devinfo`, that the device's network interface has an IP"
                  + " address, access to /dev/infiniband, and that Debian's package"
                  + " ibverbs-providers is installed."),
          new Provider(
              "efa",
              "efa",
              Medium.RDMA,
              Offer.RANK_HARDWARE,
              "It needs an Elastic Fabric Adapter of Amazon EC2, and access to /dev/infiniband."),
          new Provider(
              "cxi",
              "cxi",
              Medium.RDMA,
              Offer.RANK_HARDWARE,
              "It needs a Slingshot adapter, access to /dev/cxi0, and a libfabric with this"
                  + " provider."),
          new Provider(
              "opx",
              "opx",
              Medium.RDMA,
              Offer.RANK_HARDWARE,
              "It needs an Omni-Path adapter, access to /dev/hfi1_0, and a libfabric with this"
                  + " provider."),
          // It aborts the process if a first connect fails. Its adapters also run verbs.
          new Provider(
              "psm3",
              "psm3",
              Medium.RDMA,
              Offer.NEVER_AUTOMATIC,
              "It needs a port with an IP address, and a libfabric with this provider."),
          new Provider("tcp", "tcp;ofi_rxm", Medium.SOCKETS, Offer.RANK_TCP, NO_INTERFACE),
          new Provider("sockets", "sockets", Medium.SOCKETS, Offer.RANK_LAST_RESORT, NO_INTERFACE),
          new Provider(
              "shm",
              "shm",
              Medium.SHARED_MEMORY,
              Offer.NEVER_AUTOMATIC,
              "It wants 16 MiB free in /dev/shm for each processor: enlarge that, in Docker with"
                  + " `--shm-size=1g`."));

  static Provider named(String kind) {
    for (Provider known : WELL_KNOWN) {
      if (known.kind.equals(kind)) {
        return known;
      }
    }
    String nearest = Text.nearest(kind, WELL_KNOWN.stream().map(Provider::kind).toList());
    return new Provider(
        kind,
        // By itself net has no atomics, and stops reading behind a message that nobody receives.
        kind.equals("net") ? "net;ofi_rxm" : kind,
        Set.of("sm2", "shm").contains(kind) ? Medium.SHARED_MEMORY : Medium.SOCKETS,
        Offer.NEVER_AUTOMATIC,
        "`fi_info -l` lists the providers. Did you mean ofi:" + nearest + "?");
  }

  String transport() {
    return "ofi:" + kind;
  }

  /** What it is on one device: psm3 also runs over the sockets of any network interface. */
  Provider on(String device) {
    if (Sysfs.isRdmaDevice(device)) {
      return new Provider(kind, query, Medium.RDMA, rank, advice);
    }
    return kind.equals("psm3")
        ? new Provider(kind, query, Medium.SOCKETS, Offer.NEVER_AUTOMATIC, advice)
        : this;
  }

  /** The entries with the most abilities that the provider has; empty if it has none. */
  List<Entry> entries(boolean gpu) {
    // In libfabric's syntax other characters exclude providers, or end the name.
    if (!query.matches("[a-z0-9_]{1,32}(;[a-z0-9_]{1,32})?")) {
      return List.of();
    }
    int rma = OfiDatapath.JF_OFI_CAN_RMA;
    for (int abilities : new int[] {rma | OfiDatapath.JF_OFI_CAN_ATOMIC, rma, 0}) {
      List<Entry> entries =
          Entry.list(query, abilities | (gpu ? OfiDatapath.JF_OFI_CAN_DEVICE_MEMORY : 0));
      if (!entries.isEmpty()) {
        String best = entries.get(0).provider();
        return entries.stream()
            .filter(entry -> entry.provider().equals(best) && !entry.domain().endsWith("-xrc"))
            .toList();
      }
    }
    return List.of();
  }

  String whyAbsent() {
    if (medium == Medium.RDMA && !Sysfs.hasRdmaDevice()) {
      return "This host has no RDMA device. Use ofi:tcp"
          + (kind.equals("verbs")
              ? ", or add a software one with `rdma link add rxe0 type rxe netdev <interface>`."
              : ".");
    }
    String filter = System.getenv("FI_PROVIDER");
    return "libfabric finds no device for provider "
        + Text.quote(query)
        + " with reliable, ordered, tagged messages. "
        + (filter == null ? "" : "FI_PROVIDER is " + Text.quote(filter) + ", which may hide it. ")
        + advice;
  }
}
