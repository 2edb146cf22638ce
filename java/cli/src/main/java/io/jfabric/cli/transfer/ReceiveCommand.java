package io.jfabric.cli.transfer;

import com.google.gson.JsonObject;
import io.jfabric.cli.files.Disk;
import io.jfabric.cli.files.Output;
import io.jfabric.cli.shell.Caught;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.shell.Flags;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Messenger;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code jfabric receive}. */
@Command(
    name = "receive",
    description = "Receives one file from 'jfabric send'. A file changes only when all has come.",
    footer = {"  jfabric receive --listen :7472 --output model.bin --key-file job.key"})
@SuppressWarnings("NullAway.Init")
public final class ReceiveCommand implements Callable<Integer> {
  @Option(
      names = "--listen",
      required = true,
      paramLabel = "ADDRESS",
      description = "Where to wait for the sender, as host:port or :port.")
  private InetSocketAddress address;

  @Option(
      names = "--output",
      required = true,
      paramLabel = "PATH",
      description = "The file, folder, device or pipe to write, as cp would.")
  private String output;

  @Mixin private RailFlags rails;
  @Mixin private Flags flags;

  private @Nullable Conversation talk;

  /** Made by picocli. */
  public ReceiveCommand() {}

  @Override
  public Integer call() throws IOException {
    try (Receiver receiver = new Receiver(Output.parse(output), flags.err());
        Messenger messenger = rails.open(flags)) {
      Receiver.Outcome outcome = receiver.run(accept(messenger));
      String checksum = HexFormat.of().toHexDigits(outcome.checksum());
      JsonObject result = new JsonObject();
      result.addProperty("bytes", outcome.bytes());
      result.addProperty("bytes_received", outcome.received());
      result.addProperty("crc32c", checksum);
      String text = "Stored " + outcome.bytes() + " bytes in " + Disk.name(outcome.output().path());
      PrintWriter out = outcome.output().isStandardOutput() ? flags.err() : flags.out();
      out.println(flags.json() ? result : text + "; CRC-32C " + checksum);
    }
    return 0;
  }

  /** Takes the first sender, and turns later ones away. */
  private Conversation accept(Messenger messenger) {
    Caught caught = new Caught();
    messenger.onPeer(
        peer -> {
          if (talk == null) {
            try {
              talk = new Conversation(messenger, peer, "sender");
            } catch (RuntimeException | Error thrown) {
              caught.keep(thrown);
            }
          } else {
            Note busy = Note.of(Note.Step.FAILED, "It is busy with another sender.");
            peer.sendMessage(Conversation.NOTE_TYPE, busy.toBytes());
            peer.close();
          }
        });
    InetSocketAddress bound = messenger.listen(SocketAddresses.format(address));
    flags.err().println("Listening on " + SocketAddresses.format(bound));
    Duration limit = messenger.rails().get(0).fabric().option(io.jfabric.Option.TIMEOUT);
    long end = System.nanoTime() + Units.nanos(limit);
    while (talk == null) {
      if (end - System.nanoTime() <= 0) {
        throw Failure.running(
            "No sender came within " + Units.duration(limit) + ". Start one, or raise --timeout.");
      }
      messenger.waitForEvent(Duration.ofNanos(end - System.nanoTime()));
      caught.rethrow();
    }
    return talk;
  }
}
