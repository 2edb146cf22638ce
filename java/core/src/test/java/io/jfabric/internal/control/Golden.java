package io.jfabric.internal.control;

import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.WorkerAddress;
import java.util.HexFormat;

/**
 * Version 2 of the control protocol, without a key unless named so. A change needs a new version.
 */
final class Golden {
  static final WorkerAddress CLIENT = worker(1, 0xc1);
  static final WorkerAddress SERVER = worker(2, 0x5e);
  static final long CLIENT_LINK = 0x11;
  static final long SERVER_LINK = 0x22;
  static final int ORDINAL = 7;

  static final String NONCE = "00".repeat(16);
  static final String PROOF = "00".repeat(32);
  static final String DIALECT = "0700 6f66693a746370 0300 72786d";
  private static final String CLIENT_ADDRESS =
      "2100 4a464102 0100000000000000" + DIALECT + "0100 c1 7a15abd4";
  private static final String SERVER_ADDRESS =
      "2100 4a464102 0200000000000000" + DIALECT + "0100 5e ee894d6a";

  static final String HELLO = "4a46 02 01 23000000" + NONCE + "00" + DIALECT + "0d0a0d0a";
  static final String KEYED_HELLO =
      "4a46 02 01 23000000" + "ab".repeat(16) + "01" + DIALECT + "0d0a0d0a";
  static final String CHALLENGE = "4a46 02 02 18000000" + NONCE + "0200000000000000";
  static final String JOIN =
      "4a46 02 03 53000000" + PROOF + "1100000000000000 07000000 10270000" + CLIENT_ADDRESS;
  static final String WELCOME =
      "4a46 02 04 53000000" + PROOF + "2200000000000000 07000000 10270000" + SERVER_ADDRESS;
  static final String READY = "4a46 02 06 00000000";
  static final String HEARTBEAT = "4a46 02 07 00000000";
  static final String BYE = "4a46 02 08 00000000";
  static final String GIVE_UP = "4a46 02 0a 00000000";

  /** What a shared listener says before it has a worker, and the answer to that challenge. */
  static final String SHARED_CHALLENGE = "4a46 02 02 18000000" + NONCE + "0000000000000080";

  static final String SHARED_JOIN =
      "4a46 02 03 53000000" + PROOF + "1100000000000000 ffffffff 10270000" + CLIENT_ADDRESS;
  static final String HOLD =
      "4a46 02 09 53000000" + PROOF + "0000000000000000 ffffffff 10270000" + SERVER_ADDRESS;

  static final String OTHER_DIALECT = "4a46 02 05 0f000000 02" + DIALECT;

  private Golden() {}

  static String refusal(int reason) {
    return "4a46 02 05 01000000 0" + reason;
  }

  static byte[] bytes(String spacedHex) {
    return HexFormat.of().parseHex(spacedHex.replace(" ", ""));
  }

  private static WorkerAddress worker(long id, int nativeAddress) {
    return new WorkerAddress(id, new Dialect("ofi:tcp", "rxm"), new byte[] {(byte) nativeAddress});
  }
}
