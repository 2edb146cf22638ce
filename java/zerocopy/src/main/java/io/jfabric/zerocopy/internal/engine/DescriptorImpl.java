package io.jfabric.zerocopy.internal.engine;

import io.jfabric.Access;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.zerocopy.Deregistration;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.Registration;
import io.jfabric.zerocopy.Transfer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A descriptor on its owner's side: its registration, and the grants that are out. */
final class DescriptorImpl implements Descriptor {
  final Engine engine;
  final boolean readOnly;
  final boolean registrable;

  private final long length;
  private final Supplier<Region> registrar;
  private final boolean oneShot;
  private final @Nullable Object reference;
  private final @Nullable Consumer<? super Transfer> callback;
  private final Set<Grant> grants = new LinkedHashSet<>();
  private @Nullable Region region;

  /** The transfers and exports that need the registration. */
  private int uses;

  /** Whether the owner has asked for a deregistration that has to wait for them. */
  private boolean draining;

  private boolean closed;

  private DescriptorImpl(Settings settings) {
    engine = settings.engine;
    length = settings.length;
    readOnly = settings.readOnly;
    registrar = settings.registrar;
    registrable = settings.registration != Registration.NEVER;
    oneShot = settings.deregistration == Deregistration.AFTER_TRANSFER;
    reference = settings.reference;
    callback = settings.callback;
  }

  /** Registers if need be. {@link #release} follows. */
  Slice acquire() {
    if (region == null) {
      region = registrar.get();
      engine.buffers.add(this);
    }
    uses++;
    return region;
  }

  void release() {
    assert uses > 0 && region != null : "released more often than acquired";
    uses--;
    deregisterIfUnused(oneShot || draining);
  }

  /** A transfer whose end runs the callback. */
  TransferImpl newTransfer(long bytes) {
    TransferImpl transfer = new TransferImpl(engine, bytes, reference);
    if (callback != null) {
      transfer.onComplete(callback);
    }
    return transfer;
  }

  void checkOpen() {
    engine.checkOpen();
    if (closed) {
      throw new IllegalStateException("The descriptor is closed.");
    }
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public boolean isRegistered() {
    engine.checkThread();
    return region != null;
  }

  @Override
  public byte[] grant(Peer holder, Access access) {
    checkOpen();
    if (Objects.requireNonNull(access, "access") != Access.READ && readOnly) {
      throw new IllegalArgumentException("The buffer is read-only. Grant it with Access.READ.");
    }
    long holderName = HostId.digest(holder.address());
    Grant grant = new Grant(holder, access);
    if (registrable) {
      grant.issue();
    }
    RemoteHandle handle = grant.export == null ? RemoteHandle.closed(length) : grant.export.handle;
    byte[] owner = engine.messenger.address();
    return new RemoteDescriptorImpl(
            access, registrable, grant.id, holderName, ProcessLocation.HERE, handle, owner)
        .toBytes();
  }

  @Override
  public void deregister() {
    engine.checkThread();
    draining = region != null;
    for (Grant grant : List.copyOf(grants)) {
      grant.revoke(new CancelledException("The descriptor was deregistered before a transfer."));
    }
    deregisterIfUnused(true);
  }

  @Override
  public void close() {
    deregister();
    closed = true;
  }

  @Override
  public String toString() {
    return "Descriptor[" + Units.size(length) + (region == null ? "]" : ", registered]");
  }

  private void deregisterIfUnused(boolean wanted) {
    if (wanted && uses == 0 && region != null) {
      region.close();
      region = null;
      draining = false;
      engine.buffers.remove(this);
    }
  }

  /** One grant. */
  final class Grant {
    final long id = ThreadLocalRandom.current().nextLong();
    final Peer holder;

    private final Access access;
    private @Nullable Export export;
    private boolean used;

    private Grant(Peer holder, Access access) {
      this.holder = holder;
      this.access = access;
    }

    /** The holder has moved the bytes itself, or has tried to. */
    void ended(long bytes, Outcome outcome) {
      used = true;
      TransferImpl transfer = newTransfer(bytes).byPeer();
      if (oneShot) {
        retire(() -> transfer.end(outcome));
      } else {
        transfer.end(outcome);
      }
    }

    /** Moves the bytes for someone who cannot, and answers. */
    void serve(ControlMessage control, Peer asker, Consumer<Status> reply) {
      boolean put = control.kind() == ControlMessage.Kind.PUT_REQUEST;
      RemoteHandle handle = control.handles().get(0);
      if (access == (put ? Access.WRITE : Access.READ)
          || (put ? handle.length() != length : handle.length() > length)) {
        reply.accept(Status.REVOKED);
        return;
      }
      used = true;
      TransferImpl transfer = newTransfer(handle.length());
      Slice memory;
      try {
        memory = acquire();
      } catch (RuntimeException | Error refused) {
        reply.accept(Status.FAILED);
        retire(() -> transfer.end(Outcome.thrown(refused)));
        return;
      }
      Countdown end = new Countdown(oneShot ? 2 : 1, transfer::end);
      if (oneShot) {
        retire(end::arrive);
      }
      Consumer<Outcome> then =
          outcome -> {
            try {
              release();
              reply.accept(outcome.answer());
            } finally {
              end.arrive(outcome);
            }
          };
      if (put) {
        engine.putFor(asker, memory, control.location(), handle, then);
      } else {
        engine.move(false, memory, asker, control.location(), handle, then);
      }
    }

    /** The callback is spared what is no news: the end of a grant that has served. */
    void revoke(FabricException why) {
      boolean orderly = !(why instanceof PeerLostException lost) || lost.isGraceful();
      boolean silent = used && orderly;
      retire(
          () -> {
            if (!silent) {
              newTransfer(0).end(Outcome.failed(why));
            }
          });
    }

    private void issue() {
      if (region != null && !draining) {
        export = new Export(engine, region, access);
        uses++;
      }
      grants.add(this);
      engine.grants.add(this);
    }

    private void retire(Runnable then) {
      grants.remove(this);
      engine.grants.remove(this);
      if (export == null) {
        then.run();
      } else {
        engine.revokeAll(
            List.of(export),
            () -> {
              try {
                release();
              } finally {
                then.run();
              }
            });
      }
    }
  }

  /** The builder. */
  static final class Settings implements Descriptor.Builder {
    private final Engine engine;
    private final long length;
    private final boolean readOnly;
    private final boolean pooled;
    private final Supplier<Region> registrar;
    private Registration registration;
    private Deregistration deregistration = Deregistration.AFTER_TRANSFER;
    private @Nullable Object reference;
    private @Nullable Consumer<? super Transfer> callback;

    Settings(
        Engine engine, long length, boolean readOnly, boolean pooled, Supplier<Region> registrar) {
      this.engine = engine;
      this.length = length;
      this.readOnly = readOnly;
      this.pooled = pooled;
      this.registrar = registrar;
      registration = pooled ? Registration.POOLED : Registration.ON_FIRST_USE;
    }

    @Override
    public Builder registration(Registration mode) {
      if (Objects.requireNonNull(mode, "mode") == Registration.POOLED && !pooled) {
        throw new IllegalArgumentException(
            "A ByteBuffer is not from the pool. Describe a region from Messenger.allocate.");
      }
      registration = mode;
      return this;
    }

    @Override
    public Builder deregistration(Deregistration mode) {
      deregistration = Objects.requireNonNull(mode, "mode");
      return this;
    }

    @Override
    public Builder reference(@Nullable Object object) {
      reference = object;
      return this;
    }

    @Override
    public Builder onTransfer(Consumer<? super Transfer> action) {
      callback = Objects.requireNonNull(action, "callback");
      return this;
    }

    @Override
    public Descriptor create() {
      engine.checkOpen();
      DescriptorImpl buffer = new DescriptorImpl(this);
      if (registration == Registration.AT_CREATION || registration == Registration.POOLED) {
        buffer.acquire();
        buffer.uses = 0;
      }
      return buffer;
    }
  }
}
