// The library's objects behind one port.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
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

  int create(const Domain& domain, size_t slots, int ip_port);
  int enable();

  std::shared_ptr<FabricDomain> fabric_domain;
  Info info;
  fid_cq* queue = nullptr;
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
