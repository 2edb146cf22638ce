// A peer that closes its endpoint after its wireup request, and before it has read ours, replies
// from a second endpoint. UCX 1.13 asserts that an endpoint has one peer. A pause of either side
// that outlasts `connect.timeout` is enough for that. The workaround makes such a reply count as
// the first endpoint's, which is then found to be gone.
#pragma once

#include <ucp/api/ucp.h>

namespace jfabric::ucx {

// UCX has found the endpoint that a handshake's message, or a connect, is for.
void note_found(ucp_ep_h endpoint);

void note_destroyed(ucp_ep_h endpoint);

}  // namespace jfabric::ucx
