// The clients that have connected to a listener by tcp, and whose request UCX has not read yet.
#pragma once

#include <atomic>
#include <memory>

namespace jfabric::ucx {

// Set before a listener is destroyed.
using ClosedFlag = std::shared_ptr<std::atomic<bool>>;

// For each of UCX's sockets. Any thread may call these.
void note_accepted(int listener, int socket);
void note_closed(int socket);

}  // namespace jfabric::ucx
