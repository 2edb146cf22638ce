#include "sockets.h"

#include <rdma/fi_tagged.h>
#include <sys/socket.h>

#include <algorithm>

#include "internals.h"
#include "peers.h"

namespace jfabric::ofi {
namespace {

// The allocator rounds a large block up to pages.
constexpr size_t kSlack = 1 << 17;
constexpr size_t kMaxCuts = 1024;
constexpr ssize_t kHeaderBytes = 24;

bool is_at(const char* address, const std::string& name) {
  // Family and port, which are the quickest to differ.
  return memcmp(address, name.data(), 4) == 0 &&
         host_and_port(address) == host_and_port(name.data());
}

// What both ends of a TCP connection can call it; 0 if it has ended.
uint16_t id_of(int socket) {
  // An IPv4 address has its port in the same place.
  sockaddr_in6 ours{}, theirs{};
  socklen_t our_length = sizeof ours, their_length = sizeof theirs;
  if (socket < 0 || has_hung_up(socket) ||
      getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &our_length) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &their_length) != 0) {
    return 0;
  }
  return ntohs(ours.sin6_port ^ theirs.sin6_port);
}

// The provider would wait for the rest of it, and never come to the connection's end.
void drop_partial_header(int socket) {
  char header[kHeaderBytes];
  ssize_t count = recv(socket, header, sizeof header, MSG_PEEK | MSG_DONTWAIT);
  if (count > 0 && count < kHeaderBytes) recv(socket, header, count, MSG_DONTWAIT);
}

}  // namespace

bool Sockets::find_table(fid_ep* endpoint) {
  endpoint_ = endpoint;
  size_t** attributes = find_field<size_t>(endpoint, [&](const size_t& kind) {
    return kind == FI_CLASS_EP && &kind != &endpoint->fid.fclass;
  });
  if (attributes == nullptr) return false;
  attributes_ = *attributes;
  auto* start = static_cast<char*>(attributes_);
  size_t room = malloc_usable_size(start);
  for (size_t offset = 0; offset + sizeof(Table) <= room; offset += alignof(Table)) {
    auto* table = reinterpret_cast<Table*>(start + offset);
    if (table->capacity > 0 && table->capacity == table->event_capacity && table->used == 0 &&
        is_readable(table->connections) && is_readable(static_cast<char*>(table->events))) {
      table_ = table;
    }
  }
  return table_ != nullptr &&
         malloc_usable_size(table_->connections) - table_->capacity * sizeof(Connection) < kSlack;
}

// Their list is the one in which a trial receive shows.
bool Sockets::find_receives() {
  fid** context = find_field<fid>(
      attributes_, [](const fid& object) { return object.fclass == FI_CLASS_RX_CTX; });
  if (context == nullptr ||
      fi_trecv(endpoint_, nullptr, 0, nullptr, FI_ADDR_UNSPEC, 0, 0, &nobody_) != 0) {
    return false;
  }
  lists_ = reinterpret_cast<Link*>(find_field<Link>(*context, [&](const Link& link) {
    auto* receive = reinterpret_cast<const Receive*>(&link + 1) - 1;
    return is_readable(receive) && receive->context == &nobody_;
  }));
  fi_cancel(&endpoint_->fid, &nobody_);
  return lists_ != nullptr && lists_[-1].next == &lists_[-1] && lists_[1].next == &lists_[1];
}

template <typename Visit>
void Sockets::each(const std::string& name, Visit visit) {
  for (int index = 0, count = used(); index < count; index++) {
    Connection& connection = table_->connections[index];
    if (is_at(connection.address, name)) visit(connection, index);
  }
}

// A full table gives a closed connection's place to the next, with the operations queued for it.
// Each peer can still make one connection in each direction.
bool Sockets::has_room_for_a_peer() const {
  return used() + 2 * (known_.size() + 1) < static_cast<size_t>(table_->capacity);
}

void Sockets::attach(Peer& peer) {
  auto [entry, is_new] = known_.try_emplace(peer.name, Known{&peer, used(), {}});
  if (!is_new) return;
  find_sockets(entry->second);
  auto cut = std::find_if(cuts_.begin(), cuts_.end(),
                          [&](const auto& past) { return past.first == peer.name; });
  if (cut == cuts_.end()) return;
  peer.route.last_cut = cut->second;
  cuts_.erase(cut);
}

void Sockets::detach(const Peer& peer) {
  auto entry = known_.find(peer.name);
  if (entry != known_.end() && entry->second.peer == &peer) known_.erase(entry);
}

// Those that ended before the peer was made are its predecessor's.
void Sockets::find_sockets(Known& known) {
  each(known.peer->name, [&](const Connection& connection, int index) {
    if (index >= known.earlier || (connection.socket >= 0 && !has_hung_up(connection.socket))) {
      known.sockets.emplace_back(&connection, connection.socket);
      // The other side knows of the cut by now, and this connection could have the same id.
      known.peer->route.last_cut = 0;
    }
  });
}

bool Sockets::is_closed(Peer& peer) {
  Known& known = known_.at(peer.name);
  if (known.sockets.empty()) find_sockets(known);
  return peer.route.lost || std::any_of(known.sockets.begin(), known.sockets.end(), [&](auto own) {
           return own.second < 0 || own.first->socket != own.second ||
                  !is_at(own.first->address, peer.name) || has_hung_up(own.second);
         });
}

// The route never counts as used: the provider would connect again without a word.
bool Sockets::is_ready(Peer& peer) {
  if (is_closed(peer)) {
    peer.route.lost = true;
    disconnected.push_back(&peer);
    return false;
  }
  Known& known = known_.at(peer.name);
  // While the provider still reads a predecessor's connection, it would also send on that one.
  if (!known.settled && is_closing(peer.name)) return false;
  known.settled = !known.sockets.empty();
  return true;
}

void Sockets::cut(const Peer& peer) {
  auto current = known_.find(peer.name);
  if (current != known_.end() && current->second.peer != &peer) return;
  uint32_t last_cut = peer.route.last_cut;
  each(peer.name, [&](const Connection& connection, int) {
    // There is at most one in each direction.
    if (uint16_t id = id_of(connection.socket)) last_cut = last_cut << 16 | id;
    if (connection.socket >= 0) hang_up(connection.socket);
  });
  if (last_cut == 0) return;
  cuts_.emplace_front(peer.name, last_cut);
  if (cuts_.size() > kMaxCuts) cuts_.pop_back();
}

void Sockets::cut_by_peer(Peer& peer, uint32_t ids) {
  if (ids == 0) return;
  each(peer.name, [&](const Connection& connection, int) {
    uint16_t id = id_of(connection.socket);
    if (id != 0 && (id == ids >> 16 || id == (ids & 0xffff))) hang_up(connection.socket);
  });
}

void Sockets::release(const Peer& peer) {
  each(peer.name, [](const Connection& connection, int) {
    if (connection.socket >= 0 && !has_unsent_bytes(connection.socket)) {
      shutdown(connection.socket, SHUT_RDWR);
    }
  });
}

bool Sockets::is_closing(const std::string& name) {
  bool closing = false;
  each(name, [&](const Connection& connection, int) {
    bool hung_up = connection.socket >= 0 && has_hung_up(connection.socket);
    if (hung_up && connection.reading == nullptr) drop_partial_header(connection.socket);
    closing |= hung_up || (connection.socket < 0 && connection.reading != nullptr);
  });
  return closing;
}

// The provider keeps a job until its buffer is empty, and with 128 of them it sends nothing more.
void Sockets::drop_dead_answers() {
  for (Link* link = lists_[-1].next; link != &lists_[-1]; link = link->next) {
    auto& job = *reinterpret_cast<Job*>(reinterpret_cast<char*>(link) - offsetof(Job, link));
    if (!job.connection->connected && job.connection->reading == nullptr) job.taken = job.filled;
  }
}

// The provider keeps half a message for ever, and the receive that it was filling.
void Sockets::tidy() {
  auto is_being_read = [this](const Receive& receive) {
    return std::any_of(table_->connections, table_->connections + used(), [&](const auto& other) {
      return other.reading != nullptr && other.reading->receive == &receive;
    });
  };
  for (Link* head : {&lists_[0], &lists_[1]}) {
    for (Link* next = head->next; next != head;) {
      Receive& receive = reinterpret_cast<Receive*>(next + 1)[-1];
      next = next->next;
      if (!receive.busy || is_being_read(receive)) continue;
      receive.busy = false;
      receive.context = &nobody_;
      if (!receive.buffered) {
        fi_cancel(&endpoint_->fid, &nobody_);
        continue;
      }
      receive.claimed = receive.tagged = true;
      fi_msg_tagged message{nullptr, nullptr, 0, FI_ADDR_UNSPEC, receive.tag, 0, &nobody_, 0};
      fi_trecvmsg(endpoint_, &message, FI_CLAIM | FI_DISCARD);
    }
  }
}

}  // namespace jfabric::ofi
