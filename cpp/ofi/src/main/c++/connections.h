// The connections behind an endpoint, which libfabric does not name. Confined as the port is.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace jfabric::ofi {

struct Peer;

// What is known of the connection that a Peer's operations use.
struct Route {
  // Operations have gone over it since the last connect, so its end may have lost some.
  bool used = false;
  // It has ended. Nothing more is sent, and the next connect makes a new Peer.
  bool lost = false;
  bool reported = false;
  // Tell this Peer, and its counterpart in the other process, from earlier and later ones.
  uint32_t generation = 0;
  uint64_t counterpart = 0;
  // The last connection that this side has cut, and that the other side has: under rxm its
  // generation, and on sockets an id of 16 bits for each direction.
  uint32_t last_cut = 0;
  uint32_t cut_by_peer = 0;
  std::chrono::steady_clock::time_point connected_at;
};

class Connections {
 public:
  virtual ~Connections() = default;

  virtual bool has_room_for_a_peer() const { return true; }
  // Comes with every connect, and `detach` when the peer's address is removed.
  virtual void attach(Peer& peer) = 0;
  virtual void detach(const Peer& peer) = 0;

  // Whether the other side has closed the peer's connection, which the provider may not know yet.
  virtual bool is_closed(Peer& peer) = 0;
  // Whether an operation may start. Comes before each one while the route is not `used`.
  virtual bool is_ready(Peer& peer) = 0;

  // Starts to end the peer's connections, unless a later Peer has its address.
  virtual void cut(const Peer& peer) = 0;
  // Ends the connection that the other side says it has cut, which may not show here for a while.
  virtual void cut_by_peer(Peer& peer, uint32_t last_cut) = 0;
  // Starts to end those that have nothing left to send.
  virtual void release(const Peer& peer) = 0;
  // Whether one to that address is ending, and the provider still has it.
  virtual bool is_closing(const std::string& name) = 0;
  // Frees what ended connections have left in the provider.
  virtual void tidy() {}

  // The peers whose connection has ended, until Peers takes them.
  std::vector<Peer*> disconnected;
};

// The IP address and port of a socket address, without what differs between two copies of it.
std::string host_and_port(const void* address);

// Whether either side has shut the TCP connection down.
bool has_hung_up(int socket);
bool has_unsent_bytes(int socket);
// Ends a TCP connection, and lets the other side know at once. The descriptor stays open.
void hang_up(int socket);

}  // namespace jfabric::ofi
