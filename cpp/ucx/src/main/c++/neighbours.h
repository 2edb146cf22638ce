// The processes that this one has met on shared memory. Any thread may call these.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace jfabric::ucx {

struct Neighbours {
  // How many have been found dead, since this process began.
  uint64_t deaths;
  bool any_stopped;
};

void note_neighbour(pid_t process);

// Only a close look finds those that are stopped, or dead and not yet waited for.
Neighbours look_at_neighbours(bool closely);

}  // namespace jfabric::ucx
