#include "spin_locks.h"

#include <rdma/fabric.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <random>
#include <set>

#include "jfabric/links.h"
#include "jfabric/processes.h"

namespace jfabric::ofi {
namespace {

using Clock = std::chrono::steady_clock;

struct Watched {
  std::mutex mutex;
  std::set<const Segment*> segments;
};

// Never destroyed: threads go on running while the process exits.
Watched& watched() {
  static auto* all = new Watched;
  return *all;
}

bool is_dead(const Segment* peer) {
  return peer->maker() > 0 && peer->abandoned() && has_died(peer->maker());
}

// Each death explains one lock, unless a living peer may hold it.
void break_if_orphaned(pthread_spinlock_t* lock) {
  std::lock_guard guard(watched().mutex);
  auto& peers = watched().segments;
  auto dead = std::find_if(peers.begin(), peers.end(), is_dead);
  auto held_up = [](const Segment* peer) {
    return peer->maker() != getpid() && is_held_up(peer->maker());
  };
  if (dead == peers.end() || std::any_of(peers.begin(), peers.end(), held_up)) return;
  // Others wait for the same lock. The first breaks it, and the rest must see that.
  auto end = Clock::now() + std::chrono::milliseconds(100 + std::random_device{}() % 400);
  do {
    if (Segment::becomes_free(lock)) return;
  } while (Clock::now() < end);
  pthread_spin_unlock(lock);
  peers.erase(dead);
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
