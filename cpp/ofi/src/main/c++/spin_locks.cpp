#include "spin_locks.h"

#include <rdma/fabric.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "jfabric/links.h"

namespace jfabric::ofi {
namespace {

struct Watched {
  std::mutex mutex;
  std::set<const Segment*> segments;
};

// Never destroyed: threads go on running while the process exits.
Watched& watched() {
  static auto* all = new Watched;
  return *all;
}

// Each death explains one lock.
bool take_a_death() {
  std::lock_guard lock(watched().mutex);
  auto& segments = watched().segments;
  auto dead = std::find_if(segments.begin(), segments.end(),
                           [](const Segment* segment) { return segment->abandoned(); });
  if (dead == segments.end()) return false;
  segments.erase(dead);
  return true;
}

int lock_or_break(pthread_spinlock_t* lock) {
  using Clock = std::chrono::steady_clock;
  if (pthread_spin_trylock(lock) == 0) return 0;
  Clock::time_point since{};
  for (;;) {
    if (Segment::becomes_free(lock)) {
      if (pthread_spin_trylock(lock) == 0) return 0;
      since = {};
    } else if (since == Clock::time_point{}) {
      since = Clock::now();
    } else if (Clock::now() - since >= Segment::kOrphanedLockTime) {
      if (take_a_death() && !Segment::becomes_free(lock)) pthread_spin_unlock(lock);
      since = {};
    }
  }
}

}  // namespace

void guard_spin_locks() {
  [[maybe_unused]] static const bool guarded =
      redirect(reinterpret_cast<void*>(fi_version), "pthread_spin_lock",
               reinterpret_cast<void*>(lock_or_break));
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
