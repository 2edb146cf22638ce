// How the connections below rxm begin and end.
#include <rdma/fi_errno.h>
#include <sys/socket.h>

#include "peers.h"
#include "rxm.h"

namespace jfabric::ofi {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kBlindBanTime{60};
constexpr size_t kMaxBans = 65536;
// Twice the time in which a polled rxm looks for the ends of connections.
constexpr std::chrono::milliseconds kNoticeTime{2};
// tcp's endpoint is many times as long, and has its socket near the start.
constexpr size_t kSocketFields = 256;
// Of rxm's own connection, which has the core provider's endpoint in its third.
constexpr size_t kConnectionFields = 4;
// tcp serves 100 sockets in one round.
constexpr size_t kSocketsPerRound = 64;
// rxm asks for a ring of 12 MiB, which traffic goes round. A full one spills into a list.
constexpr size_t kSoftwareQueueEntries = 2048;
// rxm's default, which an adapter needs, is 4,096 buffers of 17 KiB.
constexpr size_t kSoftwareReceives = 512;

template <typename Data>
uint64_t identity_of(const Data& data) {
  return (data.id >> 32 << 32) | data.queue_size;
}

// Where rxm keeps its pointer to one of the core provider's endpoints; null if it has none.
fid_ep** reference_to(fid_ep* endpoint) {
  auto* fields = static_cast<fid_ep**>(endpoint->fid.context);
  fid_ep** found = std::find(fields, fields + kConnectionFields, endpoint);
  return found == fields + kConnectionFields ? nullptr : found;
}

}  // namespace

bool RxmCore::hook(fid_fabric* outer) {
  fid_fabric** core = find_field<fid_fabric>(outer, [&](const fid_fabric& other) {
    return &other != outer && other.fid.fclass == FI_CLASS_FABRIC && other.fid.context == this;
  });
  if (core == nullptr) return false;
  fi_ops_fabric& calls = fabric_.install((*core)->ops, this);
  calls.eq_open = [](fid_fabric* fabric, fi_eq_attr* attributes, fid_eq** made, void* context) {
    int result =
        decltype(fabric_)::of(fabric->ops).original->eq_open(fabric, attributes, made, context);
    if (result == 0 && Rxm::opening_ != nullptr) Rxm::opening_->hook(*made);
    return result;
  };
  calls.domain = [](fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
    auto& hook = decltype(fabric_)::of(fabric->ops);
    int result = hook.original->domain(fabric, info, made, context);
    if (result == 0) hook.owner->hook(*made);
    return result;
  };
  return true;
}

void RxmCore::hook(fid_domain* core) {
  using DomainHook = decltype(domain_);
  fi_ops_domain& calls = domain_.install(core->ops, this);
  calls.cq_open = [](fid_domain* domain, fi_cq_attr* attributes, fid_cq** made, void* context) {
    Rxm* port = Rxm::opening_;
    bool over_sockets = port != nullptr && port->over_sockets_;
    fi_cq_attr wanted = *attributes;
    if (over_sockets) wanted.size = std::min(wanted.size, kSoftwareQueueEntries);
    int result = DomainHook::of(domain->ops).original->cq_open(domain, &wanted, made, context);
    if (result != 0 || port == nullptr) return result;
    if (over_sockets) BufferPool::shorten_steps_in(*made);
    port->hook(*made);
    return result;
  };
  calls.srx_ctx = [](fid_domain* domain, fi_rx_attr* attributes, fid_ep** made, void* context) {
    // Over sockets, the port has the domain to itself.
    if (Rxm::opening_ != nullptr && Rxm::opening_->over_sockets_) {
      BufferPool::shorten_steps_in(domain);
      // rxm posts as many as these attributes say afterwards.
      if (getenv("FI_OFI_RXM_MSG_RX_SIZE") == nullptr) attributes->size = kSoftwareReceives;
    }
    int result = DomainHook::of(domain->ops).original->srx_ctx(domain, attributes, made, context);
    if (result == 0 && Rxm::opening_ != nullptr) Rxm::opening_->hook(*made);
    return result;
  };
  calls.endpoint = [](fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
    int result = DomainHook::of(domain->ops).original->endpoint(domain, info, made, context);
    if (result == 0) Rxm::adopt(*made);
    return result;
  };
}

Rxm::Rxm(int32_t quirks)
    : over_sockets_(quirks & JF_OFI_CUT_SOCKETS),
      crashes_on_close_(quirks & JF_OFI_FAIL_CONNECTIONS_FIRST),
      signals_each_completion_(quirks & JF_OFI_MUTE_SIGNAL),
      generations_(Clock::now().time_since_epoch().count()) {}

// The connection belongs to the endpoint until that closes. Its port shows when it is bound.
void Rxm::adopt(fid_ep* endpoint) {
  auto* made = new Connection;
  made->endpoint = endpoint;
  fi_ops& base = made->base.install(endpoint->fid.ops, made);
  base.bind = [](fid* self, fid* other, uint64_t flags) {
    auto& hook = decltype(made->base)::of(self->ops);
    if (other->fclass == FI_CLASS_EQ) {
      hook.owner->owner = decltype(events_)::of(reinterpret_cast<fid_eq*>(other)->ops).owner;
    }
    return hook.original->bind(self, other, flags);
  };
  base.close = [](fid* self) {
    Connection& connection = *decltype(made->base)::of(self->ops).owner;
    return connection.owner->close(connection);
  };
  fi_ops_cm& cm = made->cm.install(endpoint->cm, made);
  cm.connect = [](fid_ep* self, const void* address, const void* data, size_t length) {
    Connection& connection = *decltype(made->cm)::of(self->cm).owner;
    return connection.owner->connect(connection, address, data, length);
  };
  cm.accept = [](fid_ep* self, const void* data, size_t length) {
    Connection& connection = *decltype(made->cm)::of(self->cm).owner;
    return connection.owner->accept(connection, data, length);
  };
}

void Rxm::hook(fid_eq* events) {
  events_.install(events->ops, this).read = [](fid_eq* self, uint32_t* event, void* entry,
                                               size_t length, uint64_t flags) {
    return decltype(events_)::of(self->ops).owner->read_event(self, event, entry, length, flags);
  };
}

template <typename Test>
Rxm::Connection* Rxm::find(const std::string& address, Test passes) const {
  auto [entry, last] = by_address_.equal_range(address);
  while (entry != last && !passes(*entry->second)) ++entry;
  return entry == last ? nullptr : entry->second;
}

Peer* Rxm::peer_at(const std::string& address) const {
  auto entry = peers_.find(address);
  return entry == peers_.end() ? nullptr : entry->second;
}

int Rxm::connect(Connection& connection, const void* address, const void* data, size_t length) {
  if (length != sizeof(rxm::Connect)) return -FI_ENOSYS;
  rxm::Connect request = *static_cast<const rxm::Connect*>(data);
  if (request.version != rxm::kConnectVersion || request.control_version != rxm::kControlVersion ||
      request.protocol_version != rxm::kProtocolVersion) {
    return -FI_ENOSYS;
  }
  if (int result = open(connection, host_and_port(address), request.id)) return result;
  request.queue_size = connection.generation;
  request.extensions = takes_long_eager_ ? rxm::kLongEager : 0;
  eager_limit_ = request.eager_limit;
  return connection.cm.original->connect(connection.endpoint, address, &request, length);
}

int Rxm::accept(Connection& connection, const void* data, size_t length) {
  if (length != sizeof(rxm::Accept)) return -FI_ENOSYS;
  rxm::Accept answer = *static_cast<const rxm::Accept*>(data);
  if (int result = open(connection, requester_, answer.id)) return result;
  connection.counterpart = identity_of(request_);
  connection.takes_long_eager = request_.extensions & rxm::kLongEager;
  answer.queue_size = connection.generation;
  answer.extensions = takes_long_eager_ ? rxm::kLongEager : 0;
  // rxm accepts only its own limit.
  eager_limit_ = request_.eager_limit;
  return connection.cm.original->accept(connection.endpoint, &answer, length);
}

int Rxm::open(Connection& connection, std::string address, uint64_t id) {
  if (reference_to(connection.endpoint) == nullptr) return -FI_ENOSYS;
  Peer* peer = peer_at(address);
  connection.generation = peer != nullptr ? peer->route.generation : generations_();
  connection.address = address;
  connection.number = static_cast<uint32_t>(id);
  by_address_.emplace(std::move(address), &connection);
  // Both ends of a connection to itself have one number, by which rxm finds the first.
  by_number_.try_emplace(connection.number, &connection);
  hook_transfers(connection);
  return 0;
}

ssize_t Rxm::read_event(fid_eq* events, uint32_t* event, void* buffer, size_t length,
                        uint64_t flags) {
  // The library reads errors through this call too.
  if (flags != 0) return events_.original->read(events, event, buffer, length, flags);
  auto* entry = static_cast<fi_eq_cm_entry*>(buffer);
  if (!to_close_.empty()) {
    *event = FI_SHUTDOWN;
    entry->fid = &to_close_.front()->endpoint->fid;
    to_close_.pop_front();
    return sizeof *entry;
  }
  ssize_t result = events_.original->read(events, event, buffer, length, flags);
  if (result <= 0) return result;
  if (*event == FI_CONNREQ) {
    screen(*entry->info, *reinterpret_cast<rxm::Connect*>(entry->data));
  } else if (*event == FI_CONNECTED || *event == FI_SHUTDOWN) {
    Connection& connection = *decltype(connection.base)::of(entry->fid->ops).owner;
    if (*event == FI_SHUTDOWN) {
      connection.failed = true;
    } else {
      if (connection.counterpart == 0) {
        const auto& answer = *reinterpret_cast<rxm::Accept*>(entry->data);
        connection.counterpart = identity_of(answer);
        connection.takes_long_eager = answer.extensions & rxm::kLongEager;
      }
      establish(connection);
    }
  }
  return result;
}

// A peer that was cut while it was stopped would connect again, and use the keys that it has.
void Rxm::screen(const fi_info& info, rxm::Connect& request) {
  requester_ = host_and_port(info.dest_addr);
  requester_.resize(std::max<size_t>(requester_.size(), 2) - 2);
  requester_ += {static_cast<char>(request.port >> 8), static_cast<char>(request.port)};
  request_ = request;
  auto ban = banned_.find(requester_);
  // A ban that names no worker would also keep out the next one that gets the same port.
  bool banned = ban != banned_.end() &&
                (ban->second.counterpart == 0 ? Clock::now() - ban->second.since < kBlindBanTime
                                              : ban->second.counterpart == identity_of(request));
  // rxm rejects a version that it does not know.
  if (banned || refuses_all_) request.version = 0;
}

void Rxm::establish(Connection& connection) {
  connection.established = true;
  if (over_sockets_) connection.socket = find_socket(connection.endpoint);
  post_for_connections();
  if (Peer* peer = peer_at(connection.address)) {
    peer->route.counterpart = connection.counterpart;
    cut_by_peer(*peer, peer->route.cut_by_peer);
  }
}

// It is the field of the endpoint that, taken as a descriptor, has the endpoint's two addresses.
int Rxm::find_socket(fid_ep* endpoint) {
  sockaddr_storage ours{}, theirs{};
  size_t our_length = sizeof ours, their_length = sizeof theirs;
  if (fi_getname(&endpoint->fid, &ours, &our_length) != 0 ||
      fi_getpeer(endpoint, &theirs, &their_length) != 0) {
    return -1;
  }
  auto gives = [](auto question, int socket, const sockaddr_storage& expected) {
    sockaddr_storage answer{};
    socklen_t length = sizeof answer;
    return question(socket, reinterpret_cast<sockaddr*>(&answer), &length) == 0 &&
           host_and_port(&answer) == host_and_port(&expected);
  };
  const int* fields = reinterpret_cast<const int*>(endpoint);
  for (size_t tries = 0; tries < kSocketFields; tries++) {
    int socket = fields[socket_field_];
    if (gives(getpeername, socket, theirs) && gives(getsockname, socket, ours)) return socket;
    socket_field_ = (socket_field_ + 1) % kSocketFields;
  }
  return -1;
}

void Rxm::attach(Peer& peer) {
  peer.route.connected_at = Clock::now();
  std::string address = host_and_port(peer.name.data());
  bool is_new = peers_.try_emplace(address, &peer).second;
  // An unused peer without a connection may have been cut and banned under its old generation.
  if (!is_new && (peer.users > 0 || by_address_.count(address) > 0)) return;
  if (auto ban = banned_.extract(address)) peer.route.last_cut = ban.mapped().last_cut;
  // The other side may have come first.
  Connection* open = find(address, [](const Connection& connection) {
    return !connection.closing && (connection.socket < 0 || !has_hung_up(connection.socket));
  });
  peer.route.generation = open != nullptr ? open->generation : generations_();
  if (open != nullptr) peer.route.counterpart = open->counterpart;
}

void Rxm::detach(const Peer& peer) {
  std::string address = host_and_port(peer.name.data());
  if (peer_at(address) == &peer) peers_.erase(address);
}

bool Rxm::is_closed(Peer& peer) {
  return peer.route.lost || find(host_and_port(peer.name.data()), [&](const Connection& own) {
           return own.generation == peer.route.generation && own.established &&
                  (own.closing || (own.socket >= 0 && has_hung_up(own.socket)));
         });
}

bool Rxm::is_ready(Peer& peer) {
  if (is_closing(peer.name)) return false;
  Connection* open = find(host_and_port(peer.name.data()),
                          [](const Connection& connection) { return connection.established; });
  // The operation will only start to connect.
  if (open == nullptr) return true;
  // Without a socket to ask, rxm needs time to learn of an end that came before the connect.
  if (open->socket < 0 && Clock::now() - peer.route.connected_at < kNoticeTime) return false;
  return peer.route.used = true;
}

bool Rxm::is_closing(const std::string& name) {
  return find(host_and_port(name.data()), [](const Connection& connection) {
    return connection.closing || (connection.socket >= 0 && has_hung_up(connection.socket));
  });
}

void Rxm::cut(const Peer& peer) {
  std::string address = host_and_port(peer.name.data());
  if (Peer* current = peer_at(address); current != nullptr && current != &peer) return;
  Ban ban{peer.route.counterpart, Clock::now(), peer.route.last_cut};
  // The counterpart's successor may have connected since the peer was lost.
  while (Connection* open = find(address, [&](const Connection& connection) {
           return !connection.closing &&
                  (!peer.route.lost || connection.counterpart == peer.route.counterpart);
         })) {
    ban.last_cut = open->generation;
    end(*open, true);
  }
  if (banned_.insert_or_assign(address, ban).second) ban_order_.push_back(address);
  if (ban_order_.size() > kMaxBans) {
    banned_.erase(ban_order_.front());
    ban_order_.pop_front();
  }
}

void Rxm::cut_by_peer(Peer& peer, uint32_t generation) {
  if (generation == 0) return;
  peer.route.cut_by_peer = generation;
  Connection* stale = find(host_and_port(peer.name.data()), [&](const Connection& connection) {
    return static_cast<uint32_t>(connection.counterpart) == generation;
  });
  if (stale != nullptr) end(*stale, false);
}

void Rxm::release(const Peer& peer) {
  while (Connection* idle = find(host_and_port(peer.name.data()), [](const Connection& open) {
           return !open.closing && (open.socket < 0 || !has_unsent_bytes(open.socket));
         })) {
    end(*idle, false);
  }
}

bool Rxm::release_all() {
  refuses_all_ = true;
  for (auto& entry : by_address_) end(*entry.second, false);
  return !by_address_.empty();
}

// tcp reads what has arrived on a socket that was shut down, and then reports its end.
void Rxm::end(Connection& connection, bool at_once) {
  if (connection.closing) return;
  connection.closing = true;
  orphan_messages(connection);
  if (connection.socket < 0) {
    to_close_.push_back(&connection);
  } else if (at_once) {
    hang_up(connection.socket);
  } else {
    shutdown(connection.socket, SHUT_RDWR);
  }
}

// Before 1.18, closing in the middle of a read frees that read twice. A failure does not.
void Rxm::make_socket_fail(int socket) {
  shutdown(socket, SHUT_RDWR);
  while (recv(socket, nullptr, INT32_MAX, MSG_TRUNC | MSG_DONTWAIT) > 0) {
  }
  for (size_t round = 0; round < 2 + by_address_.size() / kSocketsPerRound; round++) {
    completions_.original->read(queue_, nullptr, 0);
  }
}

// rxm empties the completion queue next, in which the connection's transfers are flushed.
int Rxm::close(Connection& connection) {
  std::unique_ptr<Connection> owned(&connection);
  fid_ep* endpoint = connection.endpoint;
  if (crashes_on_close_ && connection.socket >= 0 && !connection.failed) {
    make_socket_fail(connection.socket);
  }
  connection.base.remove(endpoint->fid.ops);
  connection.cm.remove(endpoint->cm);
  connection.messages.remove(endpoint->msg);
  connection.rma.remove(endpoint->rma);
  if (!connection.address.empty()) {
    *reference_to(endpoint) = &stub_;
    connection.closing = true;
    connection.socket = -1;
    orphan_messages(connection);
    to_close_.remove(&connection);
    auto numbered = by_number_.find(connection.number);
    if (numbered != by_number_.end() && numbered->second == &connection) by_number_.erase(numbered);
    Peer* peer = peer_at(connection.address);
    if (peer != nullptr && connection.established && (peer->route.used || peer->users == 0)) {
      peer->route.used = false;
      peer->route.lost = true;
      peers_.erase(connection.address);
      disconnected.push_back(peer);
    }
    closed_.push_back(std::move(owned));
  }
  return fi_close(&endpoint->fid);
}

void Rxm::forget(Connection& connection) {
  auto entry = by_address_.equal_range(connection.address).first;
  while (entry->second != &connection) ++entry;
  by_address_.erase(entry);
}

}  // namespace jfabric::ofi
