#include "deferred_releases.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace jfabric::ucx {
namespace {

constexpr size_t kBlockSize = 64 * 1024;
constexpr size_t kAlignment = 8;

void free_block(ucp_worker_h, void* block) { std::free(block); }

}  // namespace

void* DeferredReleases::copy(uint64_t pushed, const void* bytes, size_t length) {
  size_t size = (length + kAlignment - 1) & ~(kAlignment - 1);
  if (block_ == nullptr || size > block_size_ - used_) {
    if (block_ != nullptr) add(pushed + 1, free_block, block_);
    block_size_ = std::max(size, kBlockSize);
    block_ = static_cast<char*>(std::malloc(block_size_));
    used_ = 0;
    if (block_ == nullptr) return nullptr;
  }
  char* room = block_ + used_;
  used_ += size;
  if (length > 0) std::memcpy(room, bytes, length);
  return room;
}

void DeferredReleases::release_all(ucp_worker_h worker) {
  release(worker, UINT64_MAX, UINT64_MAX);
  std::free(block_);
  block_ = nullptr;
}

}  // namespace jfabric::ucx
