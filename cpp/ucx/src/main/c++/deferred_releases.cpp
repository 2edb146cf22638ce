#include "deferred_releases.h"

#include <algorithm>
#include <cstdlib>

namespace jfabric::ucx {
namespace {

// What tcp reads from one socket in a poll fits, so that a stream of messages allocates nothing.
constexpr size_t kBlockSize = 384 * 1024;

void free_block(ucp_worker_h, void* block) { std::free(block); }

}  // namespace

void DeferredReleases::add(uint64_t until, Release release, void* object) {
  entries_.push_back({until, release, object});
}

bool DeferredReleases::take_block(uint64_t pushed, size_t size) {
  if (block_ != nullptr) add(pushed + 1, free_block, block_);
  size_t wanted = std::max(size + 1, kBlockSize);
  block_ = static_cast<char*>(std::malloc(wanted));
  block_size_ = block_ == nullptr ? 0 : wanted;
  used_ = 0;
  return block_ != nullptr;
}

void DeferredReleases::release_entries(ucp_worker_h worker, uint64_t read) {
  for (; !entries_.empty() && entries_.front().until <= read; entries_.pop_front()) {
    entries_.front().release(worker, entries_.front().object);
  }
}

void DeferredReleases::release_all(ucp_worker_h worker) {
  release(worker, UINT64_MAX, UINT64_MAX);
  std::free(block_);
  block_ = nullptr;
  block_size_ = 0;
}

}  // namespace jfabric::ucx
