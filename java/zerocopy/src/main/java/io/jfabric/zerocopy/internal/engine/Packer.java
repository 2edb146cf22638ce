package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Holds the memory of parcels that are sent, and copies their small attachments into packs. */
final class Packer {
  /** Up to here, copying an attachment costs less than lending and fetching it. */
  private static final long LARGEST_PACKED = 32 << 10;

  private static final long LARGEST_PACK = 1 << 20;

  private final Engine engine;

  /**
   * The pool that packs may still take. Arriving parcels have a count of their own, or two sides
   * whose packs had taken all would wait for each other.
   */
  private long room;

  Packer(Engine engine, long memoryLimit) {
    this.engine = engine;
    room = memoryLimit;
  }

  /** Registers or packs each attachment. If this throws, nothing is held. */
  Load load(List<? extends Slice> attachments) {
    Load load = new Load(List.copyOf(attachments));
    try {
      load.holdAll();
      return load;
    } catch (RuntimeException | Error refused) {
      load.close();
      throw refused;
    }
  }

  private @Nullable Region tryAllocate(long bytes) {
    try {
      return bytes <= room ? engine.messenger.allocate(bytes) : null;
    } catch (FabricException poolIsFull) {
      return null;
    }
  }

  /** What one parcel lends: a region for each handle. */
  final class Load {
    final List<Region> regions = new ArrayList<>();

    private final List<Slice> sources;
    private final Attachment[] attachments;
    private long packedBytes;

    private Load(List<Slice> sources) {
      this.sources = sources;
      attachments = new Attachment[sources.size()];
    }

    List<Attachment> attachments() {
      return Arrays.asList(attachments);
    }

    /** Idempotent. */
    void close() {
      room += packedBytes;
      packedBytes = 0;
      regions.forEach(Region::close);
    }

    private void holdAll() {
      List<Integer> small = new ArrayList<>();
      long end = 0;
      for (int index = 0; index < sources.size(); index++) {
        long length = sources.get(index).length();
        if (length > LARGEST_PACKED) {
          register(index);
          continue;
        }
        if (Attachment.aligned(end) + length > Math.min(LARGEST_PACK, room)) {
          pack(small, end);
          small.clear();
          end = 0;
        }
        small.add(index);
        end = Attachment.aligned(end) + length;
      }
      pack(small, end);
    }

    /** Registering holds the memory, even if the application closes it during a read. */
    private void register(int index) {
      attachments[index] = new Attachment(regions.size(), 0, sources.get(index).length());
      regions.add(engine.home.register(sources.get(index)));
    }

    private void pack(List<Integer> members, long bytes) {
      Region pack = members.size() < 2 ? null : tryAllocate(bytes);
      if (pack == null) {
        members.forEach(this::register);
        return;
      }
      regions.add(pack);
      room -= bytes;
      packedBytes += bytes;
      long end = 0;
      for (int index : members) {
        // The padding would otherwise show this peer bytes that were meant for another.
        for (; end < Attachment.aligned(end); end++) {
          pack.putByte(end, (byte) 0);
        }
        Slice source = sources.get(index);
        pack.putBytes(end, source, 0, source.length());
        attachments[index] = new Attachment(regions.size() - 1, end, source.length());
        end += source.length();
      }
    }
  }
}
