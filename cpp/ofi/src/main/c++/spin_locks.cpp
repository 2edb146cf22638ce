#include "spin_locks.h"

#include <rdma/fabric.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <random>

#include "jfabric/links.h"

namespace jfabric::ofi {
namespace {

using Clock = std::chrono::steady_clock;

struct Watched {
  std::mutex mutex;
  Segments segments;
};

// Never destroyed: threads go on running while the process exits.
Watched& watched() {
  static auto* all = new Watched;
  return *all;
}

bool any_is_held_up(const Segments& peers) {
  return std::any_of(peers.begin(), peers.end(), std::mem_fn(&Segment::owner_is_held_up));
}

// Gives the dead suspect for whose sake the lock was broken, or null. The caller holds the mutex.
const Segment* break_for_one_of(const Segments& suspects, pthread_spinlock_t* lock) {
  auto dead = std::find_if(suspects.begin(), suspects.end(), std::mem_fn(&Segment::owner_has_died));
  if (dead == suspects.end() || any_is_held_up(suspects) || any_is_held_up(watched().segments)) {
    return nullptr;
  }
  // Others wait for the same lock. The first breaks it, and the rest must see that.
  auto end = Clock::now() + std::chrono::milliseconds(100 + std::random_device{}() % 400);
  do {
    if (Segment::becomes_free(lock)) return nullptr;
  } while (Clock::now() < end);
  pthread_spin_unlock(lock);
  return *dead;
}

int lock_or_break(pthread_spinlock_t* lock) {
  if (pthread_spin_trylock(lock) == 0) return 0;
  Clock::time_point since{};
  for (;;) {
    if (Segment::becomes_free(lock)) {
      if (pthread_spin_trylock(lock) == 0) return 0;
      since = {};
    } else if (since == Clock::time_point{}) {
      since = Clock::now();
    } else if (Clock::now() - since >= Segment::kOrphanedLockTime) {
      std::lock_guard guard(watched().mutex);
      // Each death explains one lock.
      watched().segments.erase(break_for_one_of(watched().segments, lock));
      since = {};
    }
  }
}

}  // namespace

void guard_spin_locks() {
  [[maybe_unused]] static const bool guarded =
      redirect(fi_version, "pthread_spin_lock", lock_or_break);
}

bool break_if_orphaned(pthread_spinlock_t* lock, const Segments& suspects) {
  std::lock_guard guard(watched().mutex);
  return break_for_one_of(suspects, lock) != nullptr;
}

void watch(const Segment& peer) {
  std::lock_guard lock(watched().mutex);
  watched().segments.insert(&peer);
}

void unwatch(const Segment& peer) {
  std::lock_guard lock(watched().mutex);
  watched().segments.erase(&peer);
}

}  // namespace jfabric::ofi
