// Workarounds for the numbers by which UCX finds the two ends of a connection by address.
#pragma once

namespace jfabric::ucx {

// Whether all were installed. Call it once.
bool install_number_workarounds();

// Set while this thread makes an endpoint whose handshake starts at once. That frees its number
// again, so it may be one that was used long ago.
inline thread_local bool may_reuse_number = false;

}  // namespace jfabric::ucx
