// The peers whose connections are being cut.
//
// Every emulated put, get and atomic operation names the target's endpoint by an id that is never
// reused, and UCX drops it if the id is unknown. So nothing of a peer's reaches memory once its
// endpoint is destroyed, and that is when a sever completes.
#pragma once

#include <ucp/api/ucp.h>

#include <unordered_map>
#include <vector>

namespace jfabric::ucx {

struct Peer;
struct Port;

// Confined as its port is.
class Severed {
 public:
  // Around the call that closes a severed peer's endpoint.
  void before_close(Peer* peer);
  void after_close();

  // What UCX does meanwhile, and later.
  void flushing(int socket);
  void socket_closed(int socket);
  void destroyed(ucp_ep_h endpoint);

  bool has_news() const { return !done_.empty(); }

  // Completes the severs whose endpoints are gone. Call it outside UCX.
  void complete(Port& port);

  // The same for all, when the worker is gone.
  void complete_all(Port& port);

 private:
  Peer* closing_ = nullptr;
  std::unordered_map<ucp_ep_h, Peer*> waiting_;
  std::unordered_map<int, Peer*> sockets_;
  std::vector<Peer*> done_;
};

}  // namespace jfabric::ucx
