// The processes that this one has met on shared memory, and whose writes do not name them: programs
// other than jfabric. Any thread may call these.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace jfabric::ucx {

void note_foreign_writer(pid_t process);

// How many have died since this process began, as of at most half a second ago.
uint64_t foreign_writer_deaths();

bool any_foreign_writer_lives();

}  // namespace jfabric::ucx
