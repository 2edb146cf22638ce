// What a thread tells the wrappers of UCX's functions about the call that it is in.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace jfabric::ucx {

struct Port;

struct ThreadState {
  // The port for which it polls or closes.
  Port* port;
  // How often UCX has put a request's next step off to a later round of progress.
  uint64_t steps_put_off;
  // It makes an endpoint whose handshake starts at once. That frees its number again, so it may be
  // one that was used long ago.
  bool may_reuse_number;
  // It submits an atomic operation, which is when UCX picks the protocol.
  bool submitting_atomic;
  // While it makes a worker: the max_fragment of the domain, and the SharedQueue::Reader so far.
  size_t fragment_limit;
  const void* queue_reader;
  // While it makes a context or a worker on tcp: the one interface to see, and the port to take.
  const char* only_interface;
  int ip_port;
  // While it makes a listener: the flag that is set before that is destroyed.
  const std::shared_ptr<std::atomic<bool>>* listener_closed;
  // How many LogCaptures exist, and what the outermost has kept.
  int captures;
  char captured[400];
};

// One for each thread, whichever class loader's copy of this library asks.
extern ThreadState& (*const thread_state)();

}  // namespace jfabric::ucx
