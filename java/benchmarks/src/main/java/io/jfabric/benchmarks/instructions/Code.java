package io.jfabric.benchmarks.instructions;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What an instruction belongs to.
 *
 * @param frames a function, or a compiled method and those inlined in it, each with its line
 */
record Code(Kind kind, List<String> frames) {
  /** Where the instruction lies. */
  enum Kind {
    COMPILED,
    /** Also whatever nothing accounts for, such as a method that was just discarded. */
    INTERPRETER,
    /** The JVM's own routines, such as an array copy or an interface call. */
    JVM,
    JNI_STUB,
    JNI_LIBRARY,
    OTHER_LIBRARY
  }

  /** Looks up each of the addresses. */
  static Map<Long, Code> at(long[] addresses) throws IOException {
    @Nullable String[] descriptions = new String[addresses.length];
    if (!Stepper.describe(addresses, descriptions)) {
      throw new IOException("This JVM does not describe its compiled code through JVMTI.");
    }
    Symbols symbols = new Symbols();
    Map<Long, Code> codes = new HashMap<>();
    for (int index = 0; index < addresses.length; index++) {
      String description = descriptions[index];
      long address = addresses[index];
      codes.put(address, description == null ? inLibrary(symbols, address) : parse(description));
    }
    return codes;
  }

  private static Code parse(String description) {
    String[] fields = description.split("\t", -1);
    if (fields[0].equals("generated")) {
      return new Code(
          fields[1].equals("Interpreter") ? Kind.INTERPRETER : Kind.JVM, List.of(fields[1]));
    }
    return new Code(
        fields[0].equals("native") ? Kind.JNI_STUB : Kind.COMPILED,
        Arrays.stream(fields)
            .skip(1)
            .map(frame -> frame.replaceFirst("^L(?:\\w+/)*(.*);", "$1.").replaceFirst(":0$", ""))
            .toList());
  }

  private static Code inLibrary(Symbols symbols, long address) throws IOException {
    String path = symbols.fileAt(address);
    if (path.isEmpty()) {
      return new Code(Kind.INTERPRETER, List.of("unknown code"));
    }
    String file = Path.of(path).getFileName().toString().replaceFirst("\\.so.*", "");
    Kind kind =
        file.equals("libjvm")
            ? Kind.JVM
            : file.startsWith("libjni") ? Kind.JNI_LIBRARY : Kind.OTHER_LIBRARY;
    return new Code(kind, List.of((file + " " + symbols.functionAt(address)).strip()));
  }

  /** The function or the compiled method. */
  String method() {
    return withoutLine(frames.get(0));
  }

  /** The innermost frame. */
  String line() {
    return frames.get(frames.size() - 1);
  }

  String inlinedMethod() {
    return withoutLine(line());
  }

  private static String withoutLine(String frame) {
    return frame.replaceFirst(":\\d+$", "");
  }
}
