package io.jfabric.internal.control;

import io.jfabric.internal.format.Fields;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Proves that this side has the key, without sending it. Thread-safe. */
final class SharedKey {
  static final int NONCE = 16;
  private static final int PROOF = 32;
  private static final String ALGORITHM = "HmacSHA256";

  private final byte[] key;

  /** An empty key stands for none: its nonces and proofs are zeros. */
  SharedKey(byte[] key) {
    this.key = key.clone();
  }

  boolean exists() {
    return key.length > 0;
  }

  byte[] newNonce() {
    byte[] nonce = new byte[NONCE];
    if (exists()) {
      new SecureRandom().nextBytes(nonce);
    }
    return nonce;
  }

  /** Has the JDK load what a handshake needs. */
  void prepare() {
    proof(Frame.JOIN, newNonce(), new byte[0]);
  }

  /** A frame that holds a proof, then the introduction. */
  byte[] sign(Frame kind, byte[] nonces, Introduction introduction) {
    byte[] body = introduction.toBytes();
    return kind.with(new Fields().raw(proof(kind, nonces, body)).raw(body).toBytes());
  }

  /** The introduction in such a frame; null if the proof is wrong. */
  @Nullable Introduction verify(Frame kind, byte[] nonces, ByteBuffer in) {
    byte[] claimed = Fields.readRaw(in, PROOF);
    byte[] body = new byte[in.remaining()];
    in.get(in.position(), body);
    return MessageDigest.isEqual(claimed, proof(kind, nonces, body)) ? Introduction.read(in) : null;
  }

  private byte[] proof(Frame kind, byte[] nonces, byte[] body) {
    if (!exists()) {
      return new byte[PROOF];
    }
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(key, ALGORITHM));
      // The kind is covered, so that one side's proof cannot be played back as the other's.
      return mac.doFinal(kind.with(new Fields().raw(nonces).raw(body).toBytes()));
    } catch (GeneralSecurityException missing) {
      throw new IllegalStateException("This JVM lacks " + ALGORITHM + ".", missing);
    }
  }
}
