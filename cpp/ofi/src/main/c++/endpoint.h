// The library's objects behind one port.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "domain.h"
#include "segment.h"
#include "sockets.h"

namespace jfabric::ofi {

struct CompletionBatch {
  static constexpr size_t kSize = 64;

  fi_cq_tagged_entry entries[kSize];
  size_t count = 0;
};

// Confined as its port is.
class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  int create(Domain& domain, size_t slots, int ip_port);
  int enable();
  // Drops the errors that belong to no operation. The provider has logged them.
  void drain_events();
  // Closes it on a new thread, and waits for that up to a time, or without end if there is none.
  static void close_on_a_thread(std::shared_ptr<Endpoint> endpoint,
                                std::optional<std::chrono::seconds> patience);
  // Leaves it open for the life of the process.
  static void abandon(std::shared_ptr<Endpoint> endpoint) {
    new std::shared_ptr<Endpoint>(std::move(endpoint));
  }

  std::shared_ptr<FabricDomain> fabric_domain;
  Info info;
  fid_cq* queue = nullptr;
  // Null unless the provider aborts without one.
  fid_eq* events = nullptr;
  // Counts peers' one-sided operations. Null unless the provider is sockets.
  fid_cntr* served = nullptr;
  fid_av* addresses = nullptr;
  fid_ep* ep = nullptr;
  // What becomes readable on an event, or -1.
  int descriptor = -1;
  // What fi_getname gives.
  std::string name;
  // Null unless the provider is shm.
  std::unique_ptr<Segment> segment;
  // Null unless the provider is layered under rxm, or is sockets.
  std::unique_ptr<Rxm> rxm;
  std::unique_ptr<Sockets> sockets;

  Connections* connections() const {
    return rxm != nullptr ? static_cast<Connections*>(rxm.get()) : sockets.get();
  }

 private:
  int open_queue(size_t slots, bool with_descriptor);
  int read_name();

  bool enabled_ = false;
};

}  // namespace jfabric::ofi
