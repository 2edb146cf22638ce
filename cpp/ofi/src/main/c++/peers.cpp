#include "peers.h"

#include <rdma/fi_errno.h>
#include <sys/socket.h>

#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "jfabric/ofi.h"

namespace jfabric::ofi {
namespace {

constexpr size_t kMaxUnused = 256;
constexpr size_t kLongestText = 256;

// The open shm ports of this process, and whose mappings each may touch.
struct Neighbourhood {
  struct Resident {
    std::shared_ptr<Endpoint> endpoint;
    std::set<std::shared_ptr<Endpoint>> neighbours;
  };
  std::mutex mutex;
  std::unordered_map<std::string, Resident> residents;
};

// Never destroyed: threads go on running while the process exits.
Neighbourhood& neighbourhood() {
  static auto* all = new Neighbourhood;
  return *all;
}

// Either may touch the other's mapping from now on, even if only one of them connects.
// Tells whether the other is a port of this process.
bool introduce(const std::string& ours, const std::string& theirs) {
  std::lock_guard lock(neighbourhood().mutex);
  auto& residents = neighbourhood().residents;
  auto other = residents.find(theirs);
  if (other == residents.end()) return false;
  auto& self = residents.at(ours);
  self.neighbours.insert(other->second.endpoint);
  other->second.neighbours.insert(self.endpoint);
  return true;
}

}  // namespace

void Peers::announce() {
  if (endpoint_->segment == nullptr) return;
  if (breaks_locks_) guard_spin_locks();
  std::lock_guard lock(neighbourhood().mutex);
  neighbourhood().residents[endpoint_->name].endpoint = endpoint_;
}

Peers::~Peers() {
  if (endpoint_->segment == nullptr) return;
  if (breaks_locks_) endpoint_->segment->mark_closed();
  // First, so that a neighbour which no longer finds this port finds no file either.
  endpoint_->segment->withdraw();
  for (const auto& entry : known_) {
    unwatch(*entry.second.segment);
    entry.second.segment->abandoned();
  }
  std::lock_guard lock(neighbourhood().mutex);
  neighbourhood().residents.erase(endpoint_->name);
}

int64_t Peers::connect(std::string name) {
  // C programs often pass on a whole buffer, with the string at its start.
  if (endpoint_->info->addr_format == FI_ADDR_STR) name = std::string(name.c_str()) + '\0';
  if (!well_formed(name)) return check("fi_av_insert", -FI_EINVAL);
  if (connections_ != nullptr) {
    retire_ended();
    auto old = known_.find(name);
    if (old != known_.end() && connections_->has_ended(old->second)) retire(old->second);
  }
  auto [entry, is_new] = known_.try_emplace(name);
  Peer& peer = entry->second;
  if (is_new) {
    peer.name = name;
    int result = endpoint_->segment == nullptr ? insert(peer, name) : insert_segment(peer);
    if (result < 0) {
      known_.erase(entry);
      return result;
    }
  } else if (peer.segment != nullptr && peer.segment->abandoned()) {
    return check("open", -FI_ENOENT);
  } else if (peer.users == 0) {
    unused_.remove(&peer);
  }
  if (breaks_locks_) watch(*peer.segment);
  if (connections_ != nullptr) {
    // The other side may have cut the connection just before, without any harm to this user.
    peer.route.used = false;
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

int Peers::insert_segment(Peer& peer) {
  bool neighbour = peer.name != endpoint_->name && introduce(endpoint_->name, peer.name);
  bool aliased = neighbour && alias_neighbours_;
  // The neighbour's own greeting, under its real name, takes a second place.
  int places = segment_places_ + (aliased ? 2 : 1);
  if (places > JF_OFI_MAX_SEGMENT_PEERS) return check("fi_av_insert", -FI_ENOSPC);
  peer.segment = std::make_unique<Segment>();
  int result = peer.segment->visit(peer.name.c_str(), *endpoint_->segment);
  if (result < 0) return result;
  result = insert(peer, aliased ? Segment::alias_of(peer.name) : peer.name);
  if (result < 0) return result;
  segment_places_ = places;
  // The provider accepts the address of a peer that has just closed, and maps nothing.
  return peer.segment->abandoned() ? check("open", -FI_ENOENT) : 0;
}

void Peers::disconnect(Peer& peer) {
  if (--peer.users > 0) return;
  // The shm provider's removal unmaps what waiting messages refer to, and corrupts its table.
  if (peer.segment != nullptr) {
    bool abandoned = peer.segment->abandoned();
    if (!breaks_locks_) return;
    unwatch(*peer.segment);
    // The provider takes that lock to complete what the peer answered before it died. Whoever holds
    // it, it guards a queue that nobody reads any more.
    if (abandoned && !peer.segment->becomes_free()) peer.segment->break_lock();
    // Also one that looks alive: its sockets may close before its file does.
    if (suspects_.empty()) held_since_.reset();
    suspects_.insert(peer.segment.get());
    return;
  }
  if (peer.route.lost) {
    lost_changed_ = true;
    return;
  }
  unused_.push_back(&peer);
  if (unused_.size() <= kMaxUnused) return;
  if (connections_ != nullptr) retire_ended();
  if (unused_.size() <= kMaxUnused) return;
  Peer& oldest = *unused_.front();
  if (connections_ != nullptr) connections_->release(oldest);
  retire(oldest);
}

void Peers::sever(Peer& peer) {
  retire_ended();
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

void Peers::retire_ended() {
  for (Peer* peer : std::exchange(connections_->ended, {})) retire(*peer);
}

void Peers::report_lost(Completions& completions) {
  retire_ended();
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

bool Peers::break_orphaned_lock() {
  if (suspects_.empty()) return false;
  if (!held_since_) held_since_ = Clock::now();
  if (Clock::now() - *held_since_ < Segment::kOrphanedLockTime) return false;
  held_since_.reset();
  if (!break_if_orphaned(endpoint_->segment->lock(), suspects_)) return false;
  suspects_.clear();
  return true;
}

std::string Peers::describe(const Peer& peer) const {
  char text[kLongestText + 1] = {};
  size_t length = kLongestText;
  fi_av_straddr(endpoint_->addresses, peer.name.data(), text, &length);
  return text;
}

}  // namespace jfabric::ofi
