// A peer that closes its endpoint after it has called, and before it has read our call, answers
// ours from a second endpoint. UCX asserts that an endpoint has one peer. A pause of either side
// that outlasts `connect.timeout` is enough for that.
#pragma once

#include <ucp/api/ucp.h>

namespace jfabric::ucx {

// Makes such an answer count as the first endpoint's, which is then found to be gone. Whether UCX
// has the functions for that; call it once.
bool repair_second_answers();

// UCX has found the endpoint that a handshake's message, or a connect, is for.
void note_found(ucp_ep_h endpoint);

void note_destroyed(ucp_ep_h endpoint);

}  // namespace jfabric::ucx
