// The addresses that one port knows. Confined as the port is.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <unordered_map>

#include "connections.h"
#include "endpoint.h"
#include "jfabric/completions.h"

namespace jfabric::ofi {

struct Peer {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  int users = 0;
  std::string name;
  Route route;
};

// A peer without users stays for a while, and its connection with it. Closing that at once would
// drop data on its way, and race with the peer's next connect.
class Peers {
 public:
  Peers(const std::shared_ptr<Endpoint>& endpoint, bool keeps_addresses)
      : endpoint_(endpoint), keeps_addresses_(keeps_addresses) {}
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  ~Peers();

  // Gives a Peer's handle, or a negative error.
  int64_t connect(std::string name);
  void disconnect(Peer& peer);
  std::string describe(const Peer& peer) const;

  // For a provider with connections. Whether an operation towards the peer must wait.
  bool must_wait(const Peer& peer) {
    return connections_ != nullptr && !peer.route.used &&
           (peer.route.lost || !connections_->is_ready(const_cast<Peer&>(peer)));
  }
  // Lets go of a peer's last user, and starts to end its connection.
  void sever(Peer& peer);
  // Reports each peer in use whose connection has ended, once.
  void report_lost(Completions& completions);
  bool has_news() const {
    return connections_ != nullptr && (!connections_->disconnected.empty() || lost_changed_);
  }

 private:
  bool well_formed(const std::string& name) const;
  int insert(Peer& peer, const std::string& name);
  void retire(Peer& peer);
  void retire_closed();

  const std::shared_ptr<Endpoint>& endpoint_;
  const bool keeps_addresses_;
  std::unordered_map<std::string, Peer> known_;
  std::list<Peer*> unused_;
  Connections* const connections_ = endpoint_->connections();
  // Those that have no address any more, until their users have let go.
  std::list<decltype(known_)::node_type> lost_;
  bool lost_changed_ = false;
};

}  // namespace jfabric::ofi
