// What jfabric needs to know of the sockets of UCX's tcp transport.
#pragma once

#include <cstddef>

namespace jfabric::ucx {

// Set while this thread makes a worker, to the max_fragment of its domain.
inline thread_local size_t fragment_limit = 0;

// Whether UCX has the functions for all of it. Call it once.
bool install_socket_workarounds();

}  // namespace jfabric::ucx
