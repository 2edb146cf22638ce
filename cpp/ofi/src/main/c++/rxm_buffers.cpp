// The receive buffers that rxm posts to its core provider.
#include <rdma/fi_errno.h>
#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "rxm.h"

namespace jfabric::ofi {
namespace {

using rxm::Packet;

// One more is posted for each connection, since half a message holds one.
constexpr size_t kPostedWhenIdle = 32;

void release_pages(char* start, char* end) {
  static const uintptr_t page = sysconf(_SC_PAGESIZE);
  uintptr_t first = (reinterpret_cast<uintptr_t>(start) + page - 1) / page * page;
  uintptr_t last = reinterpret_cast<uintptr_t>(end) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
}

}  // namespace

Rxm::~Rxm() {
  for (auto& entry : extensions_) free(entry.second);
  for (char* extension : spare_extensions_) free(extension);
}

void Rxm::hook(fid_ep* receives) {
  shared_receives_ = receives;
  if (over_sockets_) BufferPool::shorten_steps_in(receives);
  receives_.install(receives->msg, this).recv = [](fid_ep* self, void* packet, size_t length,
                                                   void* descriptor, fi_addr_t, void* context) {
    Rxm& owner = *decltype(receives_)::of(self->msg).owner;
    auto* buffer = static_cast<Buffer*>(context);
    if (owner.spare_ == nullptr) {
      owner.keep_spare(buffer, packet, length, descriptor);
    } else if (owner.over_sockets_ && !owner.started_) {
      owner.withheld_.push_back(buffer);
    } else {
      return owner.post_if_wanted(buffer);
    }
    return ssize_t{0};
  };
}

void Rxm::keep_spare(Buffer* buffer, void* packet, size_t length, void* descriptor) {
  spare_ = buffer;
  packet_offset_ = static_cast<char*>(packet) - reinterpret_cast<char*>(buffer);
  posted_length_ = length;
  posted_state_ = buffer->state;
  spare_descriptor_ = descriptor;
}

bool Rxm::start(fid_ep* endpoint) {
  if (events_.owner == nullptr || queue_ == nullptr || spare_ == nullptr ||
      spare_->descriptor != spare_descriptor_ || spare_->owner != endpoint ||
      spare_->queue != shared_receives_) {
    return false;
  }
  started_ = true;
  if (!over_sockets_) return true;
  takes_long_eager_ = payload_of(spare_) == inline_payload(spare_);
  BufferPool::shorten_steps_in(endpoint);
  // 2.6 keeps the receives that the port posts in a context of their own.
  auto is_own_context = [](const fid& other) {
    return other.fclass == FI_CLASS_SRX_CTX && other.context == &other;
  };
  for_each_field<fid>(endpoint, is_own_context, BufferPool::shorten_steps_in);
  std::reverse(withheld_.begin(), withheld_.end());
  post_withheld(kPostedWhenIdle);
  if (!release_withheld(endpoint)) post_withheld(SIZE_MAX);
  return true;
}

// rxm in 2.6 frees its own receive context when it cannot be enabled, as under a locked-memory
// limit, and again when it closes. That field stands between two that are known.
void Rxm::forget_freed_context(fid_ep* endpoint) const {
  constexpr ptrdiff_t kFromReceivesToQueue = 7;
  auto** receives =
      find_field<fid_ep>(endpoint, [&](fid_ep& it) { return &it == shared_receives_; });
  auto** queue = find_field<fid_cq>(endpoint, [&](fid_cq& it) { return &it == queue_; });
  if (receives != nullptr && queue == reinterpret_cast<fid_cq**>(receives) + kFromReceivesToQueue) {
    queue[-1] = nullptr;
  }
}

// Gives the pages of all buffers that are not posted back to the kernel. They are the end of the
// pool's first region. Tells whether the pool is built as expected.
bool Rxm::release_withheld(fid_ep* endpoint) {
  if (!takes_long_eager_) return false;
  char* first = reinterpret_cast<char*>(spare_) - BufferPool::kEntryHeader;
  BufferPool** found = find_field<BufferPool>(endpoint, [&](const BufferPool& pool) {
    return pool.has_library_step() && pool.entries == pool.step &&
           pool.last_free == first + pool.region_bytes - pool.entry_bytes;
  });
  if (found == nullptr) return false;
  BufferPool& pool = **found;
  fresh_buffer_.assign(first, reinterpret_cast<char*>(&packet_at(spare_)));
  release_pages(withheld_.empty() ? pool.first_free : reinterpret_cast<char*>(withheld_.back()),
                first + pool.region_bytes);
  pool.first_free = pool.last_free = nullptr;
  pool.shorten_step();
  pool_ = &pool;
  return true;
}

void Rxm::post_for_connections() { post_withheld(kPostedWhenIdle + by_address_.size()); }

void Rxm::post_withheld(size_t wanted) {
  for (; wanted_posted_ < wanted && !withheld_.empty(); wanted_posted_++, withheld_.pop_back()) {
    Buffer* buffer = withheld_.back();
    if (!fresh_buffer_.empty()) {
      char* entry = reinterpret_cast<char*>(buffer) - BufferPool::kEntryHeader;
      std::copy(fresh_buffer_.begin(), fresh_buffer_.end(), entry);
      payload_of(buffer) = inline_payload(buffer);
    }
    if (post(buffer) != 0) return;
  }
}

// rxm (1.17 to 2.6) replaces the buffer of a large message twice if that came before its receive.
// tcp in 2.6 takes any number, so each such message would leak one.
ssize_t Rxm::post_if_wanted(Buffer* buffer) {
  if (pool_ == nullptr || posted_ < wanted_posted_) return post(buffer);
  pool_->give_back(buffer);
  return 0;
}

ssize_t Rxm::post(Buffer* buffer) {
  ssize_t result = post_with_extension(buffer);
  if (result == 0) posted_++;
  return result;
}

ssize_t Rxm::post_with_extension(Buffer* buffer) {
  Packet* packet = &packet_at(buffer);
  size_t room = posted_length_ - sizeof(Packet);
  if (!takes_long_eager_ || places_directly() || room >= kLongEagerBytes) {
    return receives_.original->recv(shared_receives_, packet, posted_length_, buffer->descriptor,
                                    FI_ADDR_UNSPEC, buffer);
  }
  char*& extension = extensions_[buffer];
  if (extension == nullptr && !spare_extensions_.empty()) {
    extension = spare_extensions_.back();
    spare_extensions_.pop_back();
  }
  if (extension == nullptr) extension = static_cast<char*>(malloc(kLongEagerBytes));
  if (extension == nullptr) return -FI_ENOMEM;
  iovec parts[] = {{packet, posted_length_}, {extension + room, kLongEagerBytes - room}};
  return receives_.original->recvv(shared_receives_, parts, nullptr, 2, FI_ADDR_UNSPEC, buffer);
}

// rxm takes a payload from wherever its pointer leads, and then frees that memory.
void Rxm::take_extension(Buffer* buffer, size_t length) {
  if (places_directly()) {
    if (payload_of(buffer) != inline_payload(buffer)) extensions_.try_emplace(buffer, nullptr);
    return;
  }
  auto entry = extensions_.find(buffer);
  if (entry == extensions_.end() || entry->second == nullptr) return;
  char* extension = std::exchange(entry->second, nullptr);
  if (length <= posted_length_) return spare_extensions_.push_back(extension);
  memcpy(extension, inline_payload(buffer), posted_length_ - sizeof(Packet));
  void* shortened = realloc(extension, length - sizeof(Packet));
  payload_of(buffer) = shortened != nullptr ? shortened : extension;
}

void Rxm::free_payload(Buffer* buffer) {
  if (!takes_long_eager_ || payload_of(buffer) == inline_payload(buffer)) return;
  free(std::exchange(payload_of(buffer), inline_payload(buffer)));
}

void Rxm::free_payloads() {
  for (auto& entry : extensions_) free_payload(entry.first);
}

}  // namespace jfabric::ofi
