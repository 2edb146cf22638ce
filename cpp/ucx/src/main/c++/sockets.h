// What jfabric needs to know of the sockets of UCX's tcp transport.
#pragma once

namespace jfabric::ucx {

// Whether UCX has the functions for all of it. Call it once.
bool install_socket_workarounds();

}  // namespace jfabric::ucx
