// Workarounds for UCX's second set of protocols, the only one with put and get from 1.22 on.
#pragma once

namespace jfabric::ucx {

// Whether UCX has the second set, and all were installed. Call it once.
bool install_protocol_workarounds();

// Set while this thread submits an atomic operation, which is when UCX picks its protocol.
inline thread_local bool submitting_atomic = false;

}  // namespace jfabric::ucx
