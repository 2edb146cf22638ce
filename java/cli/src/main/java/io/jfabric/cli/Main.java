package io.jfabric.cli;

import io.jfabric.cli.group.BcastCommand;
import io.jfabric.cli.group.RunCommand;
import io.jfabric.cli.info.InfoCommand;
import io.jfabric.cli.perf.PerfCommand;
import io.jfabric.cli.shell.Errors;
import io.jfabric.cli.shell.Flags;
import io.jfabric.cli.transfer.ReceiveCommand;
import io.jfabric.cli.transfer.SendCommand;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import picocli.AutoComplete.GenerateCompletion;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ScopeType;

/** The entry point of the jfabric command. */
@Command(
    name = "jfabric",
    description = "Inspects and measures RDMA-class transports, and moves files over them.",
    subcommands = {
      InfoCommand.class,
      PerfCommand.class,
      SendCommand.class,
      ReceiveCommand.class,
      RunCommand.class,
      BcastCommand.class,
      GenerateCompletion.class
    },
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    sortOptions = false,
    abbreviateSynopsis = true,
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {"0:done", "1:failed while running", "2:wrong usage", "3:transport unavailable"},
    footerHeading = "%nExamples:%n",
    footer = {
      "  jfabric info                            what this host offers",
      "  jfabric perf                            a tour of every transport",
      "  source <(jfabric generate-completion)   completion for bash and zsh"
    })
public final class Main {
  private Main() {}

  /** Runs the command, and exits with its code. */
  public static void main(String[] arguments) {
    Errors.logInOneLine();
    Charset charset = Charset.defaultCharset();
    System.exit(
        run(
            new PrintWriter(System.out, true, charset),
            new PrintWriter(System.err, true, charset),
            arguments));
  }

  /** Runs the command on the calling thread, and returns its exit code. */
  public static int run(PrintWriter out, PrintWriter err, String... arguments) {
    CommandLine command =
        new CommandLine(new Main())
            .registerConverter(Duration.class, Flags.converter(Units::parseDuration))
            .registerConverter(InetSocketAddress.class, Flags.converter(SocketAddresses::parse))
            .setExpandAtFiles(false)
            .setOut(out)
            .setErr(err)
            .setParameterExceptionHandler(Errors::reportUsage)
            .setExecutionExceptionHandler(Errors::report);
    try {
      return command.execute(arguments.length == 0 ? new String[] {"--help"} : arguments);
    } catch (Error thrown) {
      return Errors.reportError(thrown, err, List.of(arguments).contains("--verbose"));
    }
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"jfabric " + Objects.requireNonNullElse(version, "(not packaged)")};
    }
  }
}
