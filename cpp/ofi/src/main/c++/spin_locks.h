// A way out of the shm provider's spin locks, for a thread whose peer was killed inside one.
#pragma once

#include <set>

#include "segment.h"

namespace jfabric::ofi {

using Segments = std::set<const Segment*>;

// Makes libfabric's waits for a lock break it, if it stays held after a watched peer has died. It
// holds for the whole process, and does nothing if the library has no such link.
void guard_spin_locks();

// Whether one of them has died, and neither they nor a watched peer may hold a lock and go on
// later. Any thread may call it.
bool explain_a_held_lock(const Segments& suspects);

// Any thread may call these. A segment must not be destroyed while it is watched.
void watch(const Segment& peer);
void unwatch(const Segment& peer);

}  // namespace jfabric::ofi
