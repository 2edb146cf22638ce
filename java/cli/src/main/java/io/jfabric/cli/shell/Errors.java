package io.jfabric.cli.shell;

import io.jfabric.FabricException;
import io.jfabric.internal.text.Text;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Optional;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns exceptions into a line or two on standard error, and an exit code. Thread-safe. */
public final class Errors {
  private static final String LOG_FORMAT = "java.util.logging.SimpleFormatter.format";
  private static final int PIECE = 200;

  /** Held, since a logger that is collected forgets its level. */
  private static final Logger LIBRARY_LOG = Logger.getLogger("io.jfabric");

  private Errors() {}

  /** Makes the library's log look like the command's own messages. Call it before any logging. */
  public static void logInOneLine() {
    if (System.getProperty(LOG_FORMAT) == null) {
      System.setProperty(LOG_FORMAT, "jfabric: %5$s%n");
    }
  }

  /** Reports a command line that cannot be parsed. */
  public static int reportUsage(ParameterException wrong, String[] arguments) {
    CommandLine command = wrong.getCommandLine();
    CommandSpec spec = command.getCommandSpec();
    String message = harmless(String.valueOf(wrong.getMessage()), " ");
    // An unknown flag comes first: picocli would blame its value, as a wrong positional.
    Optional<String> unknownFlag =
        Arrays.stream(arguments)
            .map(argument -> argument.split("=", 2)[0])
            .filter(name -> name.matches("(?s)--.+") && !spec.optionsMap().containsKey(name))
            .findFirst();
    if (spec.subcommands().isEmpty() && unknownFlag.isPresent()) {
      message = unknown("flag", unknownFlag.get(), spec.optionsMap().keySet());
    } else if (wrong instanceof UnmatchedArgumentException rest && !spec.subcommands().isEmpty()) {
      String word = rest.getUnmatched().get(0);
      message =
          word.startsWith("-")
              ? "Flags such as " + Text.quote(word) + " come after the name of a command."
              : unknown("command", word, spec.subcommands().keySet());
    }
    command.getErr().println("jfabric: " + message);
    command.getErr().println("See '" + spec.qualifiedName() + " --help'.");
    return Failure.USAGE;
  }

  /** Reports what a subcommand threw. */
  public static int report(Exception failure, CommandLine command, ParseResult parsed) {
    PrintWriter err = command.getErr();
    err.println("jfabric: " + describe(failure));
    if (command.getParseResult().hasMatchedOption("--verbose")) {
      failure.printStackTrace(err);
    }
    err.flush();
    if (failure instanceof Failure known) {
      return known.exitCode();
    }
    return failure instanceof UnsupportedOperationException ? Failure.UNAVAILABLE : Failure.FAILED;
  }

  /** Reports an error, which picocli lets pass. */
  public static int reportError(Error error, PrintWriter err, boolean verbose) {
    err.println("jfabric: " + describe(error));
    if (error instanceof OutOfMemoryError) {
      err.println("Give the JVM more memory, as with JAVA_OPTS=-Xmx1g.");
    }
    if (verbose) {
      error.printStackTrace(err);
    }
    err.flush();
    return Failure.FAILED;
  }

  /** An exception's message, safe for a terminal. */
  public static String describe(Throwable failure) {
    boolean explained =
        failure instanceof Failure
            || failure instanceof FabricException
            || failure instanceof UnsupportedOperationException
            || failure instanceof UncheckedIOException;
    return harmless(
        explained ? String.valueOf(failure.getMessage()) : failure + " (--verbose shows where)",
        System.lineSeparator());
  }

  /** Text without control characters, at its full length, with its lines joined. */
  public static String harmless(String text, String lineSeparator) {
    return text.lines().map(Errors::harmlessLine).collect(Collectors.joining(lineSeparator));
  }

  static void logEverything() {
    System.setProperty(LOG_FORMAT, "jfabric: %5$s%6$s%n");
    for (Handler handler : Logger.getLogger("").getHandlers()) {
      handler.setLevel(Level.FINE);
    }
    LIBRARY_LOG.setLevel(Level.FINE);
  }

  private static String unknown(String kind, String word, Collection<String> known) {
    return Text.quote(word)
        + " is not a "
        + kind
        + ". Did you mean "
        + Text.nearest(word, known)
        + "?";
  }

  private static String harmlessLine(String line) {
    StringBuilder out = new StringBuilder();
    for (int start = 0; start < line.length(); start += PIECE) {
      out.append(Text.printable(line.substring(start, Math.min(line.length(), start + PIECE))));
    }
    return out.toString();
  }
}
