#pragma once

#include <ucp/api/ucp.h>

#include <cstdint>
#include <deque>
#include <utility>

namespace jfabric::ucx {

// Keeps what records point to alive until Java has read them. Records are numbered as they are
// pushed, and `until` is the count of records that must have been read.
class DeferredReleases {
 public:
  using Release = void (*)(ucp_worker_h worker, void* object);

  static size_t aligned(size_t length) { return (length + 7) & ~size_t{7}; }

  void add(uint64_t until, Release release, void* object);

  // Room for the record that is pushed next, after `pushed` others. Null if memory has run out.
  char* reserve(uint64_t pushed, size_t length) {
    size_t size = aligned(length);
    if (size >= block_size_ - used_ && !take_block(pushed, size)) return nullptr;
    return block_ + std::exchange(used_, used_ + size);
  }

  // Releases what was kept for the first `read` of `pushed` records.
  void release(ucp_worker_h worker, uint64_t read, uint64_t pushed) {
    if (!entries_.empty()) release_entries(worker, read);
    if (read == pushed) used_ = 0;
  }

  void release_all(ucp_worker_h worker);

 private:
  struct Entry {
    uint64_t until;
    Release release;
    void* object;
  };

  bool take_block(uint64_t pushed, size_t size);
  void release_entries(ucp_worker_h worker, uint64_t read);

  std::deque<Entry> entries_;
  char* block_ = nullptr;
  size_t block_size_ = 0;
  size_t used_ = 0;
};

}  // namespace jfabric::ucx
