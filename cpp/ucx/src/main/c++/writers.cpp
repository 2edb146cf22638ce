#include "writers.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <iterator>
#include <vector>

#include "jfabric/processes.h"
#include "lanes.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] ucs_status_t uct_mm_ep_am_short(uct_ep_h lane, uint8_t id, uint64_t header,
                                              const void* payload, unsigned length);
[[gnu::weak]] ucs_status_t uct_mm_ep_am_short_iov(uct_ep_h lane, uint8_t id, const uct_iov_t* parts,
                                                  size_t count);
[[gnu::weak]] ssize_t uct_mm_ep_am_bcopy(uct_ep_h lane, uint8_t id, uct_pack_callback_t pack,
                                         void* argument, unsigned flags);
}

namespace jfabric::ucx {
namespace {

// A name is a PID namespace in its upper half, and a process of that in its lower.
const uint64_t own_name = [] {
  struct stat space {};
  stat("/proc/self/ns/pid", &space);
  return uint64_t{space.st_ino} << 32 | static_cast<uint32_t>(getpid());
}();

// Stands for a writer that has claimed a slot, and will never fill it.
constexpr uint64_t kGaveUp = UINT64_MAX;

bool is_dead(uint64_t name) {
  bool can_tell = name >> 32 == own_name >> 32 && own_name >> 32 != 0;
  return name == kGaveUp || (can_tell && has_died(static_cast<pid_t>(name)));
}

// The start of a uct_mm_ep_t's own fields, in 1.13 to 1.22.
struct SharedLane {
  QueueControl* queue;
  void* slots;
  uint64_t known_released;
};

// Of the last eighth of a queue, a lane gets one slot at a time.
[[gnu::noinline]] bool may_use_reserve(uct_ep_h lane, uint64_t claimed, uint64_t released) {
  struct Use {
    uct_ep_h lane;
    uint64_t slot;
  };
  // A lane that another pushes out of here merely gets a second slot.
  thread_local Use uses[61];
  Use& use = uses[reinterpret_cast<uintptr_t>(lane) % std::size(uses)];
  if (use.lane == lane && use.slot >= released && use.slot < claimed) return false;
  use = {lane, claimed};
  return true;
}

// UCX 1.13 gives each free slot to whoever asks first, which is always the same flooding peer.
[[gnu::always_inline]] inline bool has_turn(uct_ep_h lane) {
  SharedLane& fields = fields_of<SharedLane>(lane);
  const QueueControl& queue = *fields.queue;
  uint64_t released = __atomic_load_n(&queue.released, __ATOMIC_ACQUIRE);
  uint64_t claimed = queue.claimed_slots();
  uint64_t used = claimed - released;
  if (used < queue.capacity - queue.capacity / 8 || used >= queue.capacity ||
      may_use_reserve(lane, claimed, released)) {
    return true;
  }
  // To UCX the queue now looks full, so it keeps the lane's messages in order until the next try.
  fields.known_released = claimed - queue.capacity;
  return false;
}

}  // namespace

// Names this process to the reader of a lane's queue while it exists.
class Write {
 public:
  explicit Write(uct_ep_h lane) : writers_(Writers::of(*fields_of<SharedLane>(lane).queue)) {
    if (writers_ == nullptr) return;
    // A lane starts at the same place each time, which keeps that in its processor's cache.
    uint64_t hash = (reinterpret_cast<uintptr_t>(lane) ^ own_name) * 0x9e3779b97f4a7c15;
    size_t place = (hash >> 32) * Writers::kPlaces >> 32;
    name_ = &writers_->names_[place].value;
    if (!__sync_bool_compare_and_swap(name_, 0, own_name)) name_ = other_place(*writers_, place);
  }

  Write(const Write&) = delete;

  ~Write() {
    if (name_ != nullptr) {
      __atomic_store_n(name_, left_behind_, __ATOMIC_RELEASE);
    } else if (writers_ != nullptr) {
      __sync_fetch_and_sub(&writers_->nameless_.value, 1);
    }
  }

  void give_up() { left_behind_ = kGaveUp; }

 private:
  // Null if all are taken, and the writer is then counted as nameless.
  [[gnu::cold, gnu::noinline]] static uint64_t* other_place(Writers& writers, size_t taken) {
    for (size_t step = 1; step < Writers::kPlaces; step++) {
      uint64_t* name = &writers.names_[(taken + step) % Writers::kPlaces].value;
      if (__sync_bool_compare_and_swap(name, 0, own_name)) return name;
    }
    __sync_fetch_and_add(&writers.nameless_.value, 1);
    return nullptr;
  }

  Writers* const writers_;
  uint64_t* name_ = nullptr;
  uint64_t left_behind_ = 0;
};

namespace {

ucs_status_t write_short(uct_ep_h lane, uint8_t id, uint64_t header, const void* payload,
                         unsigned length) {
  if (!has_turn(lane)) return UCS_ERR_NO_RESOURCE;
  Write write(lane);
  return uct_mm_ep_am_short(lane, id, header, payload, length);
}

ucs_status_t write_parts(uct_ep_h lane, uint8_t id, const uct_iov_t* parts, size_t count) {
  if (!has_turn(lane)) return UCS_ERR_NO_RESOURCE;
  Write write(lane);
  return uct_mm_ep_am_short_iov(lane, id, parts, count);
}

// A shared segment goes with its process. If that was to take the reply to a put, get or atomic
// operation, UCX 1.13 to 1.22 abort. So the message is lost instead, like any other to a dead peer.
ssize_t write_packed(uct_ep_h lane, uint8_t id, uct_pack_callback_t pack, void* argument,
                     unsigned flags) {
  // The keepalive must get to its check of the peer.
  if ((flags & UCT_SEND_FLAG_PEER_CHECK) == 0 && !has_turn(lane)) return UCS_ERR_NO_RESOURCE;
  Write write(lane);
  ssize_t result = uct_mm_ep_am_bcopy(lane, id, pack, argument, flags);
  if (result >= 0 || result == UCS_ERR_NO_RESOURCE) return result;
  // UCX attaches the segment after it has claimed the slot.
  write.give_up();
  if (result != UCS_ERR_SHMEM_SEGMENT) return result;
  bool is_our_shortage = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
  uct_iface_attr_t limits;
  if (is_our_shortage || uct_iface_query(lane->iface, &limits) != UCS_OK) return result;
  return static_cast<ssize_t>(pack(std::vector<char>(limits.cap.am.max_bcopy).data(), argument));
}

}  // namespace

void plan_queue_writers(RedirectionGroup& group) {
  auto* uct = uct_query_components;
  group.require(knows_lanes(), "uct_base_ep_t_class");
  group.add(uct, "uct_mm_ep_am_short", write_short);
  group.add(uct, "uct_mm_ep_am_short_iov", write_parts);
  group.add(uct, "uct_mm_ep_am_bcopy", write_packed);
}

void Writers::place(QueueControl& queue, const void* end) {
  constexpr uintptr_t kSmallestPage = 4096;
  auto round_up = [](uintptr_t at, uintptr_t unit) { return (at + unit - 1) / unit * unit; };
  uintptr_t start = round_up(reinterpret_cast<uintptr_t>(end), alignof(Writers));
  if (start + sizeof(Writers) <= round_up(reinterpret_cast<uintptr_t>(end), kSmallestPage)) {
    queue.writers = static_cast<uint32_t>(start - reinterpret_cast<uintptr_t>(&queue));
  }
}

Writers::Scan Writers::scan() {
  Scan scan;
  for (Line& place : names_) {
    uint64_t name = __atomic_load_n(&place.value, __ATOMIC_ACQUIRE);
    if (name == 0) continue;
    if (is_dead(name)) {
      // It may have left the place before it died, and another may have come.
      scan.some_died |= __sync_bool_compare_and_swap(&place.value, name, 0);
    } else {
      scan.some_may_live = true;
    }
  }
  scan.some_may_live |= __atomic_load_n(&nameless_.value, __ATOMIC_ACQUIRE) != 0;
  return scan;
}

}  // namespace jfabric::ucx
