// libfabric's pool of buffers (ofi_bufpool), as 1.17 to 2.6 lay it out.
//
// rxm and tcp grow their pools by 1,024 zeroed entries at a time, which is 17 MiB for entries that
// hold a message. No variable changes that.
#pragma once

#include <cstddef>

#include "internals.h"

namespace jfabric::ofi {

struct BufferPool {
  // What a build without debugging keeps before each entry.
  static constexpr size_t kEntryHeader = 32;
  static constexpr size_t kLibraryStep = 1024;

  char* first_free;
  char* last_free;
  size_t entry_bytes;
  size_t entries;
  void* regions;
  size_t region_count;
  size_t allocation_bytes;
  size_t region_bytes;
  size_t payload_bytes;
  size_t alignment;
  size_t max_entries;
  size_t step;

  bool has_library_step() const {
    return step >= kLibraryStep && payload_bytes > 0 && entry_bytes > payload_bytes &&
           region_bytes == step * entry_bytes && allocation_bytes == region_bytes + entry_bytes;
  }

  // The library finds an entry by dividing its index by the step. So the pool must be empty, unless
  // nobody uses its indices.
  void shorten_step() {
    step = 16;
    region_bytes = step * entry_bytes;
    allocation_bytes = region_bytes + entry_bytes;
  }

  void give_back(void* buffer) {
    char* entry = static_cast<char*>(buffer) - kEntryHeader;
    memcpy(entry, &first_free, sizeof first_free);
    if (first_free == nullptr) last_free = entry;
    first_free = entry;
  }

  // For every pool that an object of the library points to, and that is still empty.
  static void shorten_steps_in(void* object) {
    auto is_empty = [](const BufferPool& pool) {
      return pool.has_library_step() && pool.entries == 0;
    };
    for_each_field<BufferPool>(object, is_empty, [](BufferPool* pool) { pool->shorten_step(); });
  }
};

}  // namespace jfabric::ofi
