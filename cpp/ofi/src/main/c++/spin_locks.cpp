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

// The dead suspect that may have left a lock held, or null. The caller holds the mutex.
const Segment* culprit_among(const Segments& suspects) {
  auto dead = std::find_if(suspects.begin(), suspects.end(), std::mem_fn(&Segment::owner_has_died));
  bool found =
      dead != suspects.end() && !any_is_held_up(suspects) && !any_is_held_up(watched().segments);
  return found ? *dead : nullptr;
}

// Each death explains one lock.
void break_if_orphaned(pthread_spinlock_t* lock) {
  std::lock_guard guard(watched().mutex);
  const Segment* dead = culprit_among(watched().segments);
  if (dead == nullptr) return;
  // Others wait for the same lock. The first breaks it, and the rest must see that.
  auto end = Clock::now() + std::chrono::milliseconds(100 + std::random_device{}() % 400);
  do {
    if (Segment::becomes_free(lock)) return;
  } while (Clock::now() < end);
  pthread_spin_unlock(lock);
  watched().segments.erase(dead);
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
      break_if_orphaned(lock);
      since = {};
    }
  }
}

}  // namespace

void guard_spin_locks() {
  [[maybe_unused]] static const bool guarded =
      redirect(fi_version, "pthread_spin_lock", lock_or_break);
}

bool explain_a_held_lock(const Segments& suspects) {
  std::lock_guard lock(watched().mutex);
  return culprit_among(suspects) != nullptr;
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
