// The processes that this one has met on shared memory. Any thread may call these.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace jfabric::ucx {

void note_neighbour(pid_t process);

// How many have died since this process began, as of at most half a second ago.
uint64_t deaths_of_neighbours();

bool any_neighbour_is_held_up();

}  // namespace jfabric::ucx
