// A way out of the shm provider's spin locks, for a thread whose peer was killed inside one.
#pragma once

#include <set>

#include "segment.h"

namespace jfabric::ofi {

using Segments = std::set<const Segment*>;

// Makes libfabric's waits for a lock break it, if it stays held after a watched peer has died. It
// holds for the whole process, and does nothing if the library has no such link.
void guard_spin_locks();

// Breaks the lock if a suspect has died, neither they nor a watched peer are held up, and it stays
// held while this looks on, for 100 to 500 ms. Any thread may call it.
bool break_if_orphaned(pthread_spinlock_t* lock, const Segments& suspects);

// Any thread may call these. A segment must not be destroyed while it is watched.
void watch(const Segment& peer);
void unwatch(const Segment& peer);

}  // namespace jfabric::ofi
