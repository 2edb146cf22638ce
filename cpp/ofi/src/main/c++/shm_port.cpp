#include "shm_port.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <utility>

#include "jfabric/ofi.h"
#include "jfabric/processes.h"

namespace jfabric::ofi {
namespace {

constexpr size_t kLongestName = 200;
// From this many links on, those that neither side uses are given up.
constexpr size_t kCrowded = 64;
// In milliseconds: between two looks for a peer's death, and until a stuck queue is an error.
constexpr int64_t kProbeTime = 100;
constexpr int64_t kProbeTimeInUse = 1000;
constexpr int64_t kBlockedTime = 10'000;

constexpr int32_t kLost = error_status(ErrorKind::peer_lost, ECONNRESET);

int64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
}

void notify(const ShmLink& link) {
  if (!link.is_foreign()) link.segment.control()->news = true;
}

// A dead peer may have left its lock held or its queue full. Asks the kernel only now and then.
bool has_died_lately(ShmLink& link) {
  int64_t time = now();
  if (link.is_foreign() || time < link.next_probe) return false;
  bool died = link.segment.abandoned() && !link.segment.control()->closed;
  if (!died) link.next_probe = time + kProbeTime;
  return died;
}

int32_t status_of_copy(ShmLink& link, int error) {
  if (error == 0) return kDone;
  if (error == ESRCH || link.segment.abandoned()) return kLost;
  return error_status(error == EFAULT ? ErrorKind::access_denied : ErrorKind::failed, error);
}

}  // namespace

int ShmPort::open(Endpoint& endpoint, Completions& completions,
                  std::function<void(void*, int32_t)> complete, std::unique_ptr<ShmPort>& opened) {
  auto completer = [complete](void* context, bool done) {
    complete(context, done ? kDone : kLost);
  };
  std::unique_ptr<ShmQueues> queues;
  if (fi_version() == FI_VERSION(1, 17)) queues = ShmQueues::of_1_17(endpoint, completer);
  if (fi_version() == FI_VERSION(2, 6)) queues = ShmQueues::of_2_6(endpoint, completer);
  if (queues == nullptr) return check("fi_enable", -EPROTO);
  workarounds.note_segment_lock(queues->lock().word());
  opened.reset(new ShmPort(endpoint, completions, std::move(queues)));
  return 0;
}

ShmPort::ShmPort(Endpoint& endpoint, Completions& completions, std::unique_ptr<ShmQueues> queues)
    : endpoint_(endpoint),
      control_(*endpoint.segment->control()),
      completions_(completions),
      queues_(std::move(queues)) {}

ShmPort::~ShmPort() {
  control_.closed = true;
  endpoint_.segment->withdraw();
  for (ShmLink& link : links_) {
    notify(link);
    link.segment.abandoned();
  }
}

// Handles.

int64_t ShmPort::connect(std::string name) {
  // C programs often pass on a whole buffer, with the string at its start.
  name = name.c_str();
  if (name.empty() || name.size() > kLongestName) return check("fi_av_insert", -FI_EINVAL);
  if (blocked_for_ >= kBlockedTime) return check("fi_av_insert", -EDEADLK);
  ShmLink* link = find(name);
  if (link != nullptr && link->segment.abandoned()) return check("open", -FI_ENOENT);
  PeerSlot::State state = PeerSlot::idle;
  if (link != nullptr && link->our_slot != nullptr &&
      !link->our_slot->state.compare_exchange_strong(state, PeerSlot::wanted) &&
      state == PeerSlot::free) {
    // The peer has let go first. The next review sees that too.
    link = nullptr;
  }
  if (link == nullptr) {
    if (links_.size() >= JF_OFI_MAX_SEGMENT_PEERS) {
      must_probe_ = true;
      review_links_if_unlocked();
      link = find(name);
    }
    int result = link == nullptr ? add_link(name, link) : 0;
    if (result < 0) return result;
  }
  for (uint32_t slot = 0; link->their_slot == nullptr && slot < control_.slots_in_use; slot++) {
    if (!bound_[slot] && control_.slots[slot].state != PeerSlot::free &&
        name == control_.slots[slot].name) {
      bind(*link, slot);
    }
  }
  if (link->is_cut()) cut(*link, link->their_slot->epoch);
  if (link->handles.empty() || link->handles.back().epoch != link->epoch) {
    ShmPeer& peer = link->handles.emplace_back();
    peer.address = link->address;
    peer.name = name + '\0';
    peer.link = link;
    peer.epoch = link->epoch;
  }
  link->handles.back().users++;
  if (next_review_ == 0) next_review_ = now() + kProbeTimeInUse;
  return to_handle(static_cast<Peer*>(&link->handles.back()));
}

void ShmPort::disconnect(Peer& peer) {
  if (--peer.users == 0) release(static_cast<ShmPeer&>(peer));
}

int32_t ShmPort::sever(int64_t token, Peer& handle) {
  auto& peer = static_cast<ShmPeer&>(handle);
  ShmLink& link = *peer.link;
  // A foreign peer checks no ticket, so its operations must stay until it answers or goes.
  if (!link.is_foreign() && peer.epoch == link.epoch) {
    cut(link, link.is_cut() ? link.their_slot->epoch.load() : link.epoch + 1);
  }
  link.severs.push_back(token);
  release(peer);
  return kPending;
}

void ShmPort::withdraw(const void* context) {
  auto [link, place] = queues_->find_send(context);
  if (link == nullptr || link->is_foreign() || link->is_over() || !lock_peer(*link)) return;
  link->our_slot->withdrawn[place] = true;
  link->unlock();
  notify(*link);
}

void ShmPort::release(ShmPeer& peer) {
  ShmLink& link = *peer.link;
  link.handles.remove_if([&](const ShmPeer& each) { return &each == &peer; });
  // This port may not be polled for a long time.
  link.segment.abandoned();
  rest(link);
  must_probe_ = true;
  control_.news = true;
}

// Tells the peer that it may free our slot, if nothing is left to do.
void ShmPort::rest(ShmLink& link) {
  PeerSlot::State wanted = PeerSlot::wanted;
  if (link.our_slot != nullptr && link.our_slot->state == wanted && link.handles.empty() &&
      link.severs.empty() && !link.must_purge && !link.must_reclaim && link.is_admitted() &&
      !queues_->has_transfers(link)) {
    link.our_slot->state.compare_exchange_strong(wanted, PeerSlot::idle);
  }
}

void ShmPort::cut(ShmLink& link, uint32_t epoch) {
  link.ticket.renew();
  link.epoch = epoch;
  link.our_slot->epoch = epoch;
  notify(link);
  queues_->abandon(link);
  link.must_purge = link.must_reclaim = true;
  control_.news = true;
}

// Calls that transmit.

int32_t ShmPort::refusal_by(ShmLink& link) { return has_died_lately(link) ? kLost : kAgain; }

int32_t ShmPort::read(int64_t token, const Peer& handle, uint64_t to, uint64_t from, size_t bytes) {
  auto& peer = static_cast<const ShmPeer&>(handle);
  ShmLink& link = *peer.link;
  ControlBlock& target = *link.segment.control();
  auto is_stale = [&] { return peer.epoch != link.epoch || link.is_cut() || target.closed; };
  coalescer_.transmitted();
  if (!link.is_admitted() && control_.news) review_links_if_unlocked();
  if (is_stale()) return kLost;
  if (!link.is_admitted()) return refusal_by(link);
  int error = read_guarded(link.process, to, from, bytes, target.identity_address, target.identity);
  std::atomic_thread_fence(std::memory_order_acquire);
  int32_t status = is_stale() ? kLost : status_of_copy(link, error);
  // The memory may have been put to another use meanwhile, or be another process's.
  if (status == kLost) memset(reinterpret_cast<void*>(to), 0, bytes);
  if (status != kDone) return status;
  target.was_read.store(true, std::memory_order_relaxed);
  // By a poll, so that other peers get their turns between the parts of a long list.
  completions_.push(Record{RecordKind::completed, kDone, token, 0, 0, 0, 0});
  return kPending;
}

int32_t ShmPort::Transmitting::begin(ShmPort& port, const ShmPeer& peer, Kind kind, size_t bytes) {
  ShmLink& link = *peer.link;
  ShmQueues& queues = *port.queues_;
  port.coalescer_.transmitted();
  bool answered = kind != Kind::send || bytes > kEagerBytes;
  if (!link.is_admitted() && port.control_.news) port.review_links_if_unlocked();
  has_own_lock_ = kind == Kind::atomic && queues.atomics_need_own_lock();
  if (has_own_lock_ && !port.lock()) return kAgain;
  // The keys of an earlier epoch are void, but a whole message can do no harm.
  bool is_stale = answered && (peer.epoch != link.epoch || link.is_cut());
  if (kind == Kind::get && !link.is_foreign() && link.segment.control()->closed) is_stale = true;
  bool locked = !is_stale && !link.must_reclaim && link.is_admitted() && link.try_lock();
  bool peer_reads = kind != Kind::get && !link.is_foreign();
  bool copies = locked && answered && queues.may_copy() &&
                (peer_reads ? link.our_slot->readable : link.readable);
  if (!locked || !queues.begin(link, answered, copies)) {
    if (locked) link.unlock();
    if (has_own_lock_) port.unlock();
    return is_stale ? kLost : refusal_by(link);
  }
  port_ = &port;
  link_ = &link;
  kind_ = kind;
  answered_ = answered;
  needs_ticket_ = copies && peer_reads && bytes > kEagerBytes;
  if (kind == Kind::get) workarounds.get_error() = &get_error_;
  return kDone;
}

void ShmPort::Transmitting::end() {
  if (kind_ == Kind::get) workarounds.get_error() = nullptr;
  port_->queues_->end(*link_, answered_);
  link_->unlock();
  if (has_own_lock_) port_->unlock();
}

int32_t ShmPort::Transmitting::copy_failure() const { return status_of_copy(*link_, get_error_); }

// Our own lock.

void ShmPort::progress() {
  coalescer_.before_poll();
  if (must_report_) report_gone();
  if (next_review_ != 0 && now() >= next_review_) control_.news = true;
  // A sender that died with the lock may have left no other trace.
  if (!queues_->has_work() && !control_.news.load(std::memory_order_relaxed) &&
      queues_->lock().is_free()) {
    blocked_for_ = 0;
  } else {
    bool hears = lock();
    if (hears) {
      uint64_t taken = queues_->commands_taken();
      hears = queues_->progress();
      has_served_ = queues_->commands_taken() != taken;
      unlock();
    }
    time_blockage(hears);
  }
  coalescer_.after_poll(queues_->completed, [this] { return !queues_->has_unexpected(); });
}

// A peer that was connected by its address has no heartbeat to tell of its end.
void ShmPort::report_gone() {
  must_report_ = false;
  for (ShmLink& link : links_) {
    if (!link.gone || std::exchange(link.reported, true) || link.is_foreign()) continue;
    for (Peer& peer : link.handles) {
      completions_.push(Record{RecordKind::peer_failed, kLost, to_handle(&peer), 0, 0, 0, 0});
    }
  }
}

// A peer relies on this: whoever holds our lock has seen the news from before it took that.
bool ShmPort::lock() {
  if (!queues_->lock().try_lock(SegmentLock::kOwner) && !take_lock_from_dead()) return false;
  held_locks().own = queues_->lock().word();
  if (control_.news) review_links();
  return true;
}

void ShmPort::unlock() {
  held_locks().own = nullptr;
  queues_->lock().unlock();
}

bool ShmPort::take_lock_from_dead() {
  int holder = queues_->lock().holder();
  // A living holder is the rule, and the question costs a system call.
  if (blocked_for_ == 0 || holder < 0 || holder >= static_cast<int>(ControlBlock::kSlots) ||
      !endpoint_.segment->has_left(holder) || !queues_->lock().take_from(holder)) {
    return false;
  }
  queues_->roll_back(control_.slots[holder]);
  for (ShmLink& link : links_) {
    if (link.their_slot == &control_.slots[holder]) link.gone = link.must_purge = true;
  }
  control_.news = true;
  return true;
}

void ShmPort::time_blockage(bool hears) {
  if (hears) {
    blocked_for_ = 0;
    return;
  }
  int64_t time = now();
  int64_t before = blocked_for_;
  // What happened between two polls that are far apart is not known.
  blocked_for_ += before == 0 ? 1 : std::min(time - last_blocked_, 2 * kProbeTime);
  last_blocked_ = time;
  if (before >= kBlockedTime || blocked_for_ < kBlockedTime) return;
  for (ShmLink& link : links_) {
    for (Peer& peer : link.handles) {
      completions_.push(Record{RecordKind::peer_failed, error_status(ErrorKind::peer_lost, EDEADLK),
                               to_handle(&peer), 0, 0, 0, 0});
    }
  }
}

// Links.

void ShmPort::review_links_if_unlocked() {
  control_.news = true;
  if (lock()) unlock();
}

// Does what is due for every link. Needs our lock.
void ShmPort::review_links() {
  control_.news = false;
  int64_t time = now();
  bool probes = must_probe_ || time >= next_probe_;
  if (probes) next_probe_ = time + kProbeTime;
  must_probe_ = false;
  next_review_ = 0;
  for (auto link = links_.begin(); link != links_.end();) {
    auto current = link++;
    if (review(*current, probes)) remove_link(current);
  }
  accept_new_peers(probes);
  for (const ShmLink& link : links_) {
    if (link.must_purge || link.must_reclaim) {
      next_review_ = time + 1;
    } else if (next_review_ == 0 && (link.handles.empty() || !link.severs.empty())) {
      next_review_ = next_probe_;
    }
  }
  if (next_review_ == 0 && !links_.empty()) next_review_ = time + kProbeTimeInUse;
}

bool ShmPort::has_gone(const ShmLink& link, bool probes) const {
  if (!link.is_foreign() && link.segment.control()->closed) return true;
  if (!probes) return false;
  if (link.is_foreign()) {
    bool in_use = !link.handles.empty() && link.severs.empty();
    return !in_use && (link.segment.is_unlinked() || has_died(link.process));
  }
  // A peer that has freed our slot has left its own too.
  return link.their_slot != nullptr ? endpoint_.segment->has_left(link.their_slot_number)
                                    : link.segment.abandoned();
}

// Tells whether the link can be removed.
bool ShmPort::review(ShmLink& link, bool probes) {
  if (!link.gone && has_gone(link, probes)) link.gone = link.must_purge = true;
  if (link.gone && !link.reported) must_report_ = true;
  if (link.is_cut()) cut(link, link.their_slot->epoch);
  rest(link);
  if (!link.is_over() && link.our_slot != nullptr) {
    PeerSlot::State idle = PeerSlot::idle;
    if (link.our_slot->state == PeerSlot::free) {
      link.evicted = link.must_purge = true;
    } else if (links_.size() >= kCrowded && link.our_slot->state == idle &&
               link.their_slot->state.compare_exchange_strong(idle, PeerSlot::free)) {
      bound_[link.their_slot_number] = false;
      link.their_slot = nullptr;
      link.evicted = link.must_purge = true;
      notify(link);
    }
  }
  if (link.must_purge && queues_->purge(link)) {
    link.must_purge = false;
    if (link.their_slot != nullptr) link.their_slot->admitted = link.epoch + 1;
    notify(link);
  }
  if (link.their_slot != nullptr && link.their_slot->withdrawn.any()) {
    if (!link.is_over() && !link.must_purge) queues_->drop_withdrawn(link);
    link.their_slot->withdrawn.reset();
  }
  bool is_needed = !link.is_over() || !link.handles.empty();
  if (!is_needed && !link.must_reclaim && queues_->has_transfers(link)) {
    queues_->abandon(link);
    link.must_reclaim = true;
  }
  if (link.must_reclaim && queues_->reclaim(link)) link.must_reclaim = false;
  if (link.must_purge) return false;
  if (!link.is_foreign() || !queues_->has_transfers(link)) {
    for (int64_t token : link.severs) {
      completions_.push(Record{RecordKind::completed, kDone, token, 0, 0, 0, 0});
    }
    link.severs.clear();
  }
  return !is_needed && !link.must_reclaim;
}

ShmLink* ShmPort::find(const std::string& name) {
  for (ShmLink& link : links_) {
    bool evicted =
        link.evicted || (link.our_slot != nullptr && link.our_slot->state == PeerSlot::free);
    if (link.name == name && !evicted) return &link;
  }
  return nullptr;
}

int ShmPort::add_link(const std::string& name, ShmLink*& added) {
  if (links_.size() >= JF_OFI_MAX_SEGMENT_PEERS) return check("fi_av_insert", -FI_ENOSPC);
  std::list<ShmLink> made(1);
  ShmLink& link = made.front();
  link.name = name;
  link.is_self = name == endpoint_.name.c_str();
  int result = link.segment.visit(name, *endpoint_.segment);
  if (result < 0) return result;
  // Under its own name, the provider would reach a worker of this process through the mapping that
  // its close removes. An evicted link may still have the first alias.
  for (const ShmLink& other : links_) {
    if (other.name == name) link.alias = std::max(link.alias, other.alias);
  }
  result = queues_->insert(link, link.is_foreign() ? name : Segment::alias_of(name, ++link.alias));
  if (result < 0) return result;
  if (ControlBlock* control = link.segment.control()) {
    if ((result = link.segment.take_slot(endpoint_.name.c_str())) < 0) {
      queues_->remove(link);
      return result;
    }
    link.our_slot_number = result;
    link.our_slot = &control->slots[result];
    uint64_t word;
    link.readable = queues_->may_copy() &&
                    read_word(link.process, control->identity_address, word) &&
                    word == control->identity;
  }
  added = &link;
  links_.splice(links_.end(), made);
  return 0;
}

void ShmPort::remove_link(std::list<ShmLink>::iterator link) {
  queues_->remove(*link);
  if (link->gone) link->segment.abandoned();
  if (link->their_slot != nullptr) {
    link->their_slot->state = PeerSlot::free;
    bound_[link->their_slot_number] = false;
  }
  links_.erase(link);
}

// A peer may come that the engine never connects to, since one side alone can make an endpoint.
void ShmPort::accept_new_peers(bool probes) {
  for (uint32_t number = 0; number < control_.slots_in_use; number++) {
    PeerSlot& slot = control_.slots[number];
    if (bound_[number] || slot.state == PeerSlot::free) continue;
    std::string name(slot.name, strnlen(slot.name, sizeof slot.name));
    ShmLink* link = find(name);
    int result = link == nullptr ? add_link(name, link) : 0;
    if (result == 0 && link->their_slot == nullptr) {
      bind(*link, number);
    } else if ((probes || result == -FI_ENOENT) && endpoint_.segment->has_left(number)) {
      slot.state = PeerSlot::free;
    } else {
      next_review_ = next_probe_;
    }
  }
}

void ShmPort::bind(ShmLink& link, uint32_t number) {
  PeerSlot& slot = control_.slots[number];
  bound_[number] = true;
  link.their_slot = &slot;
  link.their_slot_number = number;
  slot.index = link.index;
  slot.readable = link.readable;
  if (link.is_cut()) cut(link, slot.epoch);
  if (!link.must_purge) slot.admitted = link.epoch + 1;
}

}  // namespace jfabric::ofi
