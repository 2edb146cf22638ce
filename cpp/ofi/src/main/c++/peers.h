// The addresses that one port knows. Confined as the port is.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "connections.h"
#include "endpoint.h"
#include "jfabric/completions.h"
#include "spin_locks.h"

namespace jfabric::ofi {

struct Peer {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  int users = 0;
  // Null unless the provider is shm.
  std::unique_ptr<Segment> segment;
  std::string name;
  Route route;
};

// A peer without users stays for a while, and its connection with it. Closing that at once would
// drop data on its way, and race with the peer's next connect.
class Peers {
 public:
  Peers(const std::shared_ptr<Endpoint>& endpoint, bool alias_neighbours, bool breaks_locks)
      : endpoint_(endpoint), alias_neighbours_(alias_neighbours), breaks_locks_(breaks_locks) {}
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  ~Peers();

  // Lets the shm ports of this process find this one.
  void announce();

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
    return connections_ != nullptr && (!connections_->ended.empty() || lost_changed_);
  }

  // Whether our own segment's lock is free. Breaks it if a peer that died seems to hold it.
  bool own_lock_is_free() {
    if (!endpoint_->segment->becomes_free()) return break_orphaned_lock();
    if (!suspects_.empty()) suspects_.clear();
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool well_formed(const std::string& name) const;
  int insert(Peer& peer, const std::string& name);
  int insert_segment(Peer& peer);
  void retire(Peer& peer);
  void retire_ended();
  bool break_orphaned_lock();

  const std::shared_ptr<Endpoint>& endpoint_;
  const bool alias_neighbours_;
  const bool breaks_locks_;
  // How many of the shm provider's places for peers are spent.
  int segment_places_ = 0;
  std::unordered_map<std::string, Peer> known_;
  std::list<Peer*> unused_;
  Connections* const connections_ = endpoint_->connections();
  // Those that have no address any more, until their users have let go.
  std::list<decltype(known_)::node_type> lost_;
  bool lost_changed_ = false;
  // The peers that were given up since our own lock was last seen free.
  Segments suspects_;
  // When it was first seen held since then.
  std::optional<Clock::time_point> held_since_;
};

}  // namespace jfabric::ofi
