// A slot of a shared queue does not say who has claimed it. So each of our threads leaves its
// process's name beside the queue for as long as it writes, in the rest of the queue's last page.
// Our writers also leave the last slots to each other.
#pragma once

#include <sys/types.h>
#include <uct/api/uct.h>

#include <cstddef>
#include <cstdint>

namespace jfabric::ucx {

// The start of a queue, as UCX 1.13 to 1.22 lay it out.
struct QueueControl {
  uint64_t claimed;  // its top bit says that the reader sleeps
  char signal_address[120];
  uint64_t released;
  pid_t owner;
  // In UCX's padding: where the Writers are, from here. 0 in the queue of a program without them.
  uint32_t writers;
  // How many slots it has, or 0 if none of them may be kept in reserve.
  uint32_t capacity;

  uint64_t claimed_slots() const {
    return __atomic_load_n(&claimed, __ATOMIC_ACQUIRE) & (UINT64_MAX >> 1);
  }
};

// Lies in shared memory, which starts as zeros.
class Writers {
 public:
  struct Scan {
    bool some_died = false;
    bool some_may_live = false;
  };

  // Gives a new queue its writers if there is room after its slots, which end at `end`.
  static void place(QueueControl& queue, const void* end);

  static Writers* of(QueueControl& queue) {
    if (queue.writers == 0) return nullptr;
    return reinterpret_cast<Writers*>(reinterpret_cast<char*>(&queue) + queue.writers);
  }

  // Who is in a write at this moment. It tells of each death once.
  Scan scan();

 private:
  friend class Write;

  static constexpr size_t kPlaces = 48;

  struct alignas(64) Line {
    uint64_t value;
  };

  Line names_[kPlaces];
  // How many found no place.
  Line nameless_;
};

}  // namespace jfabric::ucx
