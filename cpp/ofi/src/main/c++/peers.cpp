#include "peers.h"

#include <rdma/fi_errno.h>
#include <sys/socket.h>

#include <cstring>
#include <utility>

namespace jfabric::ofi {
namespace {

constexpr size_t kMaxUnused = 256;
constexpr size_t kLongestText = 256;

}  // namespace

// Closing the endpoint may still end a connection, which must not find its peer then.
Peers::~Peers() {
  if (connections_ == nullptr) return;
  for (const auto& entry : known_) connections_->detach(entry.second);
}

int64_t Peers::connect(std::string name) {
  // C programs often pass on a whole buffer, with the string at its start.
  if (endpoint_->info->addr_format == FI_ADDR_STR) name = std::string(name.c_str()) + '\0';
  if (!well_formed(name)) return check("fi_av_insert", -FI_EINVAL);
  if (connections_ != nullptr) {
    retire_closed();
    auto old = known_.find(name);
    if (old != known_.end() && connections_->is_closed(old->second)) retire(old->second);
    if (known_.count(name) == 0 && !connections_->has_room_for_a_peer()) {
      return check("fi_av_insert", -FI_ENOSPC);
    }
  }
  auto [entry, is_new] = known_.try_emplace(name);
  Peer& peer = entry->second;
  if (is_new) {
    peer.name = name;
    int result = insert(peer, name);
    if (result < 0) {
      known_.erase(entry);
      return result;
    }
  } else if (peer.users == 0) {
    unused_.remove(&peer);
  }
  if (connections_ != nullptr) {
    // The other side may have cut the connection just before, without any harm to this user.
    if (peer.users == 0) peer.route.used = false;
    connections_->attach(peer);
  }
  peer.users++;
  return to_handle(&peer);
}

// The providers read as many bytes as their format, or the address's own family, implies.
bool Peers::well_formed(const std::string& name) const {
  const std::string& ours = endpoint_->name;
  switch (endpoint_->info->addr_format) {
    case FI_ADDR_STR:
      return name.size() > 1 && name.size() < kLongestText;
    case FI_SOCKADDR:
    case FI_SOCKADDR_IN:
    case FI_SOCKADDR_IN6:
    case FI_SOCKADDR_IB:
      return name.size() == ours.size() &&
             memcmp(name.data(), ours.data(), sizeof(sa_family_t)) == 0;
    default:
      return name.size() == ours.size();
  }
}

int Peers::insert(Peer& peer, const std::string& name) {
  int count = fi_av_insert(endpoint_->addresses, name.data(), 1, &peer.address, 0, nullptr);
  return check("fi_av_insert", count == 0 ? -FI_EADDRNOTAVAIL : count);
}

void Peers::disconnect(Peer& peer) {
  if (--peer.users > 0) return;
  if (peer.route.lost) {
    lost_changed_ = true;
    return;
  }
  if (keeps_addresses_) return;
  unused_.push_back(&peer);
  if (unused_.size() <= kMaxUnused) return;
  if (connections_ != nullptr) retire_closed();
  if (unused_.size() <= kMaxUnused) return;
  Peer& oldest = *unused_.front();
  if (connections_ != nullptr) connections_->release(oldest);
  retire(oldest);
}

void Peers::sever(Peer& peer) {
  retire_closed();
  connections_->cut(peer);
  if (!peer.route.lost) retire(peer);
  disconnect(peer);
}

// Removes its address, so that a later connect makes a new peer.
void Peers::retire(Peer& peer) {
  peer.route.used = false;
  peer.route.lost = true;
  if (peer.users == 0) unused_.remove(&peer);
  if (connections_ != nullptr) connections_->detach(peer);
  fi_av_remove(endpoint_->addresses, &peer.address, 1, 0);
  auto node = known_.extract(peer.name);
  if (peer.users == 0) return;
  lost_.push_back(std::move(node));
  lost_changed_ = true;
}

void Peers::retire_closed() {
  for (Peer* peer : std::exchange(connections_->disconnected, {})) retire(*peer);
}

void Peers::report_lost(Completions& completions) {
  retire_closed();
  // A record that waits may name a handle, which must not be given out again meanwhile.
  lost_changed_ = completions.has_news();
  if (!lost_changed_) lost_.remove_if([](const auto& node) { return node.mapped().users == 0; });
  for (auto& node : lost_) {
    if (node.mapped().users == 0 || std::exchange(node.mapped().route.reported, true)) continue;
    completions.push(Record{RecordKind::peer_failed,
                            error_status(ErrorKind::peer_lost, FI_ECONNRESET),
                            to_handle(&node.mapped()), 0, 0, 0, 0});
  }
}

std::string Peers::describe(const Peer& peer) const {
  char text[kLongestText + 1] = {};
  size_t length = kLongestText;
  fi_av_straddr(endpoint_->addresses, peer.name.data(), text, &length);
  return text;
}

}  // namespace jfabric::ofi
