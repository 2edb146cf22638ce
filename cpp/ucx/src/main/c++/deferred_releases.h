#pragma once

#include <ucp/api/ucp.h>

#include <cstdint>
#include <deque>

namespace jfabric::ucx {

// Keeps what records point to alive until Java has read them. Records are numbered as they are
// pushed, and `until` is the count of records that must have been read.
class DeferredReleases {
 public:
  using Release = void (*)(ucp_worker_h worker, void* object);

  void add(uint64_t until, Release release, void* object) {
    entries_.push_back({until, release, object});
  }

  // A copy for the record that is pushed next, after `pushed` others. Null if memory has run out.
  void* copy(uint64_t pushed, const void* bytes, size_t length);

  // Releases what was kept for the first `read` of `pushed` records.
  void release(ucp_worker_h worker, uint64_t read, uint64_t pushed) {
    for (; !entries_.empty() && entries_.front().until <= read; entries_.pop_front()) {
      entries_.front().release(worker, entries_.front().object);
    }
    if (read == pushed) used_ = 0;
  }

  void release_all(ucp_worker_h worker);

 private:
  struct Entry {
    uint64_t until;
    Release release;
    void* object;
  };

  std::deque<Entry> entries_;
  char* block_ = nullptr;
  size_t block_size_ = 0;
  size_t used_ = 0;
};

}  // namespace jfabric::ucx
