package io.jfabric.cli.transfer;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.jfabric.cli.files.Source;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.shell.Figures;
import io.jfabric.cli.shell.Flags;
import io.jfabric.cli.shell.Rendezvous;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.TrafficStats;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code jfabric send}. */
@Command(
    name = "send",
    description = "Sends a file to 'jfabric receive' over every rail, resuming if it can.",
    footer = {
      "  jfabric send model.bin --connect node2:7472",
      "  jfabric send model.bin --connect node2:7472 --rails 'mlx5_*' --json"
    })
@SuppressWarnings("NullAway.Init")
public final class SendCommand implements Callable<Integer> {
  @Parameters(paramLabel = "FILE", description = "The file to send.")
  private Path file;

  @Option(
      names = "--connect",
      required = true,
      paramLabel = "ADDRESS",
      description = "Where the receiver listens, as host:port.")
  private InetSocketAddress address;

  @Mixin private RailFlags rails;

  @Option(
      names = "--block-size",
      paramLabel = "SIZE",
      description = "The unit of reading and of resuming; 8M by default.")
  private String blockSize = "8M";

  @Mixin private Flags flags;

  /** Made by picocli. */
  public SendCommand() {}

  @Override
  public Integer call() throws IOException {
    long blockBytes = Flags.configured(() -> Units.parseSize(blockSize));
    if (blockBytes < Offer.LEAST_BLOCK || blockBytes > Offer.MOST_BLOCK) {
      throw Failure.usage("--block-size is from 4K to 64M, not " + Units.size(blockBytes) + ".");
    }
    try (Source source = Source.open(file);
        Messenger messenger = rails.open(flags)) {
      Conversation talk = new Conversation(messenger, connect(messenger), "receiver");
      Sender.Outcome outcome = new Sender(talk, source, (int) blockBytes, flags.err()).run();
      List<Rail> used =
          messenger.rails().stream().filter(rail -> rail.stats().bytesSent() > 0).toList();
      flags.out().println(flags.json() ? json(outcome, used) : text(outcome, used));
    }
    return 0;
  }

  private Peer connect(Messenger messenger) {
    Duration limit = messenger.rails().get(0).fabric().option(io.jfabric.Option.CONNECT_TIMEOUT);
    try {
      return Rendezvous.whenListening(
          address, limit, flags.err(), () -> messenger.connect(SocketAddresses.format(address)));
    } catch (IllegalArgumentException bad) {
      throw Failure.usage(String.valueOf(bad.getMessage()));
    }
  }

  private static double megabytesPerSecond(Sender.Outcome outcome) {
    return (double) outcome.sent() * 1e3 / (double) outcome.nanos();
  }

  private static String json(Sender.Outcome outcome, List<Rail> used) {
    JsonObject result = new JsonObject();
    result.addProperty("bytes", outcome.bytes());
    result.addProperty("bytes_sent", outcome.sent());
    result.addProperty("seconds", Figures.round((double) outcome.nanos() / 1e9, 4));
    result.addProperty("mb_per_s", Figures.round(megabytesPerSecond(outcome), 4));
    result.addProperty("crc32c", HexFormat.of().toHexDigits(outcome.checksum()));
    JsonArray list = new JsonArray();
    for (Rail rail : used) {
      JsonObject entry = new JsonObject();
      entry.addProperty("device", rail.name());
      entry.addProperty("transport", rail.fabric().transport().name());
      entry.addProperty("bytes", rail.stats().bytesSent());
      entry.addProperty("failed", rail.stats().restarts() > 0);
      list.add(entry);
    }
    result.add("rails", list);
    return result.toString();
  }

  private static String text(Sender.Outcome outcome, List<Rail> used) {
    StringBuilder text =
        new StringBuilder(
            String.format(
                Locale.ROOT,
                "Sent %d of %d bytes in %.2f s, %.1f MB/s; CRC-32C %08x",
                outcome.sent(),
                outcome.bytes(),
                (double) outcome.nanos() / 1e9,
                megabytesPerSecond(outcome),
                outcome.checksum()));
    for (Rail rail : used) {
      TrafficStats counters = rail.stats();
      text.append(System.lineSeparator()).append("  ").append(rail).append(": ");
      text.append(counters.bytesSent())
          .append(counters.restarts() > 0 ? " bytes, failed" : " bytes");
    }
    return text.toString();
  }
}
