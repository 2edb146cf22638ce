package io.jfabric.ofi;

import io.jfabric.FabricException;
import io.jfabric.UnavailableException;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;

/** A native call that failed, with the magnitude of its error. Immutable. */
record NativeError(String call, int code) {
  // These numbers are the same on every Linux architecture.
  static final int NO_MEMORY = 12;
  static final int INVALID = 22;
  static final int TOO_MANY_FILES = 24;
  static final int NO_SPACE = 28;
  static final int DEADLOCK = 35;
  static final int PROTOCOL = 71;
  static final int ADDRESS_IN_USE = 98;

  /** For the negative result of the call that this thread has just made. */
  static NativeError of(long result) {
    String call = Library.text((out, capacity) -> OfiDatapath.jf_ofi_failed_call(out, capacity));
    return new NativeError(call, (int) -result);
  }

  /** What failed, the call's own words, and the advice if there is one. */
  String explain(String what, String advice) {
    String sentence = what + " (" + call + ": " + Library.errorText(code) + ").";
    return advice.isEmpty() ? sentence : sentence + " " + advice;
  }

  FabricException failure(String what, String advice) {
    return new FabricException(explain(what, advice), call, code, null);
  }

  UnavailableException unavailable(String what, String advice) {
    return new UnavailableException(explain(what, advice), call, code, null);
  }
}
