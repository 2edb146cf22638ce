// The sockets provider's connections. It is deprecated, and has had one layout since before 1.17.
// Confined as the port is, but for the provider's own thread, which adds accepted connections.
#pragma once

#include <netinet/in.h>
#include <rdma/fi_endpoint.h>

#include <deque>
#include <unordered_map>

#include "connections.h"

namespace jfabric::ofi {

class Sockets final : public Connections {
 public:
  // Each tells whether the layout is the known one. The first comes before fi_enable.
  bool find_table(fid_ep* endpoint);
  bool find_receives();

  bool has_room_for_a_peer() const override;
  void attach(Peer& peer) override;
  void detach(const Peer& peer) override;
  bool is_closed(Peer& peer) override;
  bool is_ready(Peer& peer) override;
  void cut(const Peer& peer) override;
  void cut_by_peer(Peer& peer, uint32_t ids) override;
  void release(const Peer& peer) override;
  bool is_closing(const std::string& name) override;
  void tidy() override;

  // Frees the acknowledgements and replies that wait for a connection that has ended.
  void drop_dead_answers();

 private:
  struct Link {
    Link* next;
    Link* previous;
  };

  // A posted receive, or a message that came before its receive.
  struct Receive {
    uint64_t operation;
    bool buffered, busy, claimed, complete, tagged;
    uint64_t used, length, flags;
    void* context;
    uint64_t source, data, tag, ignore;
    uint64_t unused[25];
    Link link;
  };

  // What a connection is reading.
  struct Reading {
    uint64_t unused[3];
    Receive* receive;
  };

  struct Connection {
    // -1 once it is closed. The rest stays.
    int socket;
    int connected;
    int published;
    // Of the peer's endpoint, once the peer has named that.
    alignas(8) char address[48];
    Reading* reading;
    uint64_t unused[5];
  };

  // The end of the provider's record for one incoming operation and its answer.
  struct Job {
    const Connection* connection;
    uint64_t unused[3];
    Link link;
    // Of its ring buffer.
    size_t size, mask, taken, filled;
  };

  struct Table {
    Connection* connections;
    int epoll;
    void* events;
    int event_capacity;
    int used;
    int capacity;
  };

  // The connections of one Peer.
  struct Known {
    Peer* peer;
    // How much of the table was used before it.
    int earlier;
    std::vector<std::pair<const Connection*, int>> sockets;
    // It has a connection, and those of its predecessors are gone.
    bool settled = false;
  };

  template <typename Visit>
  void each(const std::string& name, Visit visit);
  void find_sockets(Known& known);
  int used() const { return __atomic_load_n(&table_->used, __ATOMIC_ACQUIRE); }

  fid_ep* endpoint_ = nullptr;
  void* attributes_ = nullptr;
  Table* table_ = nullptr;
  // The heads of the lists of posted receives, and of buffered messages. That of the jobs is before
  // them.
  Link* lists_ = nullptr;
  std::unordered_map<std::string, Known> known_;
  // The latest cuts, by the peer's name, until a later Peer of that name takes its own.
  std::deque<std::pair<std::string, uint32_t>> cuts_;
  // The context of the receives that belong to no operation.
  fi_context2 nobody_{};
};

}  // namespace jfabric::ofi
