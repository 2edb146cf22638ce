#pragma once

#include <cstdint>

namespace jfabric::ucx {

// How often UCX has put a request's next step off to a later round of progress, on this thread.
inline thread_local uint64_t steps_put_off = 0;

// False with a version or build of UCX that takes no workarounds.
inline bool sees_endpoints_destroyed = false;

}  // namespace jfabric::ucx
