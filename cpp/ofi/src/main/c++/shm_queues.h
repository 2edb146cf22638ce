// The shm provider's queues and tables, as one version of libfabric lays them out.
//
// The provider has no notion of a peer that goes: it cannot take back an operation, drop a message
// or forget an address. This does so in its place. Confined as its port is.
#pragma once

#include <rdma/fi_errno.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "endpoint.h"
#include "shm_link.h"

namespace jfabric::ofi {

// A message up to this size is copied into the receiver's segment by the call that sends it.
constexpr size_t kEagerBytes = 4096;

class ShmQueues {
 public:
  // Completes the operation that has this context.
  using Completer = std::function<void(void* context, bool done)>;

  // Null unless the endpoint is laid out as that version's build without debugging has it.
  static std::unique_ptr<ShmQueues> of_1_17(Endpoint& endpoint, Completer complete);
  static std::unique_ptr<ShmQueues> of_2_6(Endpoint& endpoint, Completer complete);

  virtual ~ShmQueues() = default;

  // What was read from the completion queue while the provider made progress, for the port to take.
  CompletionBatch completed;

  const SegmentLock& lock() const { return lock_; }
  // False if the user has turned cross-memory attach off, or the system denies it.
  bool may_copy() const { return may_copy_; }

  // Enters a peer into the provider's table under this name, and fills in what that tells.
  virtual int insert(ShmLink& link, const std::string& name) = 0;
  // Only when nothing refers to it any more.
  virtual void remove(ShmLink& link) = 0;

  // With the peer's lock, around a call that transmits. `answered`: whether it waits for the peer.
  // `copies`: whether it may use cross-memory attach. False if it must wait, without an `end`.
  virtual bool begin(ShmLink& link, bool answered, bool copies) = 0;
  virtual void end(ShmLink& link, bool answered) = 0;
  // With the peer's lock. False if that many messages would leave the last ones refused, and would
  // do so again if the first ones took each place that comes free.
  virtual bool has_room(const ShmLink& link, size_t messages) const = 0;
  virtual bool atomics_need_own_lock() const = 0;

  // What a receive may meet. `posted` follows unless that is nothing, and a message that still has
  // a part in the segment takes our lock around both.
  enum class Unexpected { nothing, in_private_memory, in_segment };
  virtual Unexpected unexpected(bool tagged, uint64_t tag) const = 0;
  virtual void posted(bool tagged, uint64_t tag) = 0;

  virtual bool has_unexpected() const = 0;
  virtual bool has_work() const = 0;
  // Changes when the provider takes a peer's command.
  virtual uint64_t commands_taken() const = 0;
  // While it is hidden, reading the completion queue makes no progress, and so takes no lock.
  virtual void hide(bool hidden) = 0;
  virtual bool has_transfers(const ShmLink& link) const = 0;
  // Completes our operations towards a peer. The provider no longer touches their memory.
  virtual void abandon(ShmLink& link) = 0;

  // The peer of a send that waits for its receiver, or null; and the send's place in our segment.
  virtual std::pair<ShmLink*, size_t> find_send(const void* context) const = 0;

  // The rest needs our lock. A result of false means that it must be tried again.

  // False if a queue is stuck behind a sender that is not known to be dead.
  virtual bool progress() = 0;
  // Undoes what a peer had begun when it died with our lock.
  virtual void roll_back(PeerSlot& slot) = 0;
  // Drops what a peer has sent, except for whole messages, and takes back what it had borrowed.
  virtual bool purge(ShmLink& link) = 0;
  // Drops the unreceived tagged messages that a peer has withdrawn, and lets their sends complete.
  virtual void drop_withdrawn(ShmLink& link) = 0;
  // Frees the provider's entries of the operations that were abandoned.
  virtual bool reclaim(ShmLink& link) = 0;

 protected:
  // The provider's numbers for its operations, and for how their data travels.
  enum Op { kUntagged, kTagged, kRead, kWrite = 4, kAtomic = 6, kFetch, kCompare };
  enum Protocol { kInline, kInject, kCopy };

  struct Node {
    Node* next;
    Node* previous;

    bool is_empty() const { return next == this; }
    void unlink() const {
      previous->next = next;
      next->previous = previous;
    }
  };

  // A pool of buffers in a segment. The links of its free list follow it.
  struct Pool {
    uint64_t first_offset;
    size_t buffer_bytes;
    size_t size;
    int16_t free;
    int16_t top;

    int16_t* links() { return &top + 1; }
    char* at(size_t index) {
      return reinterpret_cast<char*>(this) + first_offset + index * buffer_bytes;
    }
    size_t index_of(const char* buffer) { return (buffer - at(0)) / buffer_bytes; }
    void push(size_t index) {
      links()[index] = top;
      top = static_cast<int16_t>(index);
      free++;
    }
    template <size_t kSize>
    void free_all_but(const std::bitset<kSize>& used) {
      top = -1;
      free = 0;
      for (size_t index = size; index-- > 0;) {
        if (!used[index]) push(index);
      }
    }
  };

  ShmQueues(Endpoint& endpoint, Completer complete)
      : endpoint_(endpoint), complete_(std::move(complete)) {}

  template <typename T>
  static T* at(const void* base, size_t offset) {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(base) + offset);
  }

  // The provider's own part of its endpoint, from the pointer to its segment on. The size of the
  // part before that depends on the build.
  static void* find_in_endpoint(const Endpoint& endpoint, uintptr_t segment) {
    constexpr size_t kFarthest = 128;
    auto* words = reinterpret_cast<uintptr_t*>(endpoint.ep);
    for (size_t index = 0; index < kFarthest; index++) {
      if (words[index] == segment) return words + index;
    }
    return nullptr;
  }

  // So that one peer which answers nothing cannot take all of the provider's entries.
  static bool is_fair(size_t free_entries, size_t entries_of_peer) {
    return free_entries > kSharedEntries || (free_entries > 0 && entries_of_peer < kShare);
  }
  static constexpr size_t kSharedEntries = 256;
  static constexpr size_t kShare = 8;

  int add_address(ShmLink& link, const std::string& name) {
    int count = fi_av_insert(endpoint_.addresses, name.c_str(), 1, &link.address, 0, nullptr);
    return check("fi_av_insert", count == 0 ? -FI_EADDRNOTAVAIL : count);
  }
  void run_provider() {
    ssize_t count = fi_cq_read(endpoint_.queue, completed.entries + completed.count,
                               CompletionBatch::kSize - completed.count);
    if (count > 0) completed.count += count;
  }
  bool is_jfabric(size_t index) const {
    return links_[index] != nullptr && !links_[index]->is_foreign();
  }

  Endpoint& endpoint_;
  const Completer complete_;
  SegmentLock lock_;
  bool may_copy_ = false;
  // By their index in the provider's table.
  ShmLink* links_[kTableEntries] = {};
};

}  // namespace jfabric::ofi
