package io.jfabric.spi;

import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Sizes and habits of an opened transport. Immutable.
 *
 * @param wireProtocol equal on two sides exactly if they can talk, such as {@code
 *     tcp;ofi_rxm/11.1}. Settings that must agree follow it, as {@link #tuning} writes them
 * @param maxMessageBytes the most that one native operation moves
 * @param tagBits the bits that a tag may use
 * @param maxVectorParts the longest scatter or gather list that the port takes
 * @param nativeActiveMessages whether the port has active messages; if not, the engine builds them
 *     from untagged messages and reads
 * @param maxActiveMessageHeader the library's limit, if it has active messages
 * @param pairsByOrder whether the n-th connection from A to B is joined to the n-th from B to A
 * @param emulatesRma whether each put and get is a message on a socket, which the target's poll
 *     serves
 * @param buffering what unreceived messages cost
 */
public record Traits(
    String wireProtocol,
    long maxMessageBytes,
    long tagBits,
    int maxVectorParts,
    boolean nativeActiveMessages,
    int maxActiveMessageHeader,
    boolean pairsByOrder,
    boolean emulatesRma,
    Buffering buffering) {

  /** A space and {@code NAME=value} for each variable whose name matches a pattern. */
  public static String tuning(Map<String, String> environment, String names) {
    return environment.entrySet().stream()
        .filter(variable -> variable.getKey().matches(names))
        .map(
            each ->
                " "
                    + each.getKey()
                    + "="
                    + each.getValue().replaceAll("\\s", "").toLowerCase(Locale.ROOT))
        .sorted()
        .collect(Collectors.joining());
  }
}
