// The part of a port that keeps the shm provider right when peers come and go. Confined as it is.
#pragma once

#include <bitset>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "coalescer.h"
#include "jfabric/completions.h"
#include "shm_link.h"
#include "shm_queues.h"

namespace jfabric::ofi {

class ShmPort {
 public:
  // Gives 0 or a negative error. `complete` gets the context of an operation, and its status.
  static int open(Endpoint& endpoint, Completions& completions,
                  std::function<void(void*, int32_t)> complete, std::unique_ptr<ShmPort>& opened);

  ShmPort(const ShmPort&) = delete;
  ShmPort& operator=(const ShmPort&) = delete;
  ~ShmPort();

  // Gives a Peer's handle, or a negative error.
  int64_t connect(std::string name);
  void disconnect(Peer& peer);
  int32_t sever(int64_t token, Peer& peer);
  // Asks the peer to drop the message of this send. It must be asked again if nothing comes of it.
  void withdraw(const void* context);

  CompletionBatch& completed() { return queues_->completed; }

  // Whether a get from this peer is made by `read`. The provider would hold the target's lock while
  // it copies, which keeps out the target and all its other peers, and for good if we are stopped.
  static bool can_read(const Peer& peer) {
    const ShmLink& link = *static_cast<const ShmPeer&>(peer).link;
    return link.readable && !link.is_foreign();
  }
  int32_t read(int64_t token, const Peer& peer, uint64_t to, uint64_t from, size_t bytes);

  enum class Kind { send, put, get, atomic };

  // Each of these stands around a call to the provider, and does nothing if `port` is null.

  // A call that transmits. It must not be made if `refusal` is not kDone.
  class Transmitting {
   public:
    Transmitting(ShmPort* port, const Peer& peer, Kind kind, size_t bytes) {
      if (port != nullptr) refusal = begin(*port, static_cast<const ShmPeer&>(peer), kind, bytes);
    }
    Transmitting(const Transmitting&) = delete;
    ~Transmitting() {
      if (port_ != nullptr) end();
    }

    // Adds the ticket to the list of a send or a put, if the peer will read that memory itself.
    void append_ticket(iovec* pieces, void** descriptors, size_t& count) const {
      if (!needs_ticket_) return;
      pieces[count] = link_->ticket.piece(kind_ == Kind::put);
      descriptors[count++] = nullptr;
    }

    // An error if a get's copy has failed, which the provider reports without the operation.
    int32_t failure() const {
      return port_ == nullptr || kind_ != Kind::get ? kDone : copy_failure();
    }

    int32_t refusal = kDone;

   private:
    int32_t begin(ShmPort& port, const ShmPeer& peer, Kind kind, size_t bytes);
    void end();
    int32_t copy_failure() const;

    ShmPort* port_ = nullptr;
    bool needs_ticket_ = false;
    ShmLink* link_;
    Kind kind_;
    bool answered_;
    bool has_own_lock_;
    int get_error_ = 0;
  };

  // The same for calls that inject, which wait for nothing and leave nothing to check.
  class Injecting {
   public:
    Injecting(ShmPort* port, const Peer& peer) {
      if (port == nullptr) return;
      ShmLink& link = *static_cast<const ShmPeer&>(peer).link;
      if (!port->lock_peer(link)) {
        refusal = refusal_by(link);
        return;
      }
      queues_ = port->queues_.get();
      link_ = &link;
      queues_->begin(link, false, false);
    }
    Injecting(const Injecting&) = delete;
    ~Injecting() {
      if (link_ == nullptr) return;
      queues_->end(*link_, false);
      link_->unlock();
    }

    bool has_room(size_t messages) const { return queues_->has_room(*link_, messages); }

    int32_t refusal = kDone;

   private:
    ShmQueues* queues_ = nullptr;
    ShmLink* link_ = nullptr;
  };

  // A call that posts a receive. It must not be made if `must_wait`.
  class Receiving {
   public:
    Receiving(ShmPort* port, bool tagged, uint64_t tag) : tagged_(tagged), tag_(tag) {
      if (port == nullptr) return;
      ShmQueues::Unexpected found = port->queues_->unexpected(tagged, tag);
      if (found == ShmQueues::Unexpected::nothing) return;
      locks_ = found == ShmQueues::Unexpected::in_segment;
      must_wait = locks_ && !port->lock();
      if (!must_wait) port_ = port;
    }
    Receiving(const Receiving&) = delete;
    ~Receiving() {
      if (port_ == nullptr) return;
      port_->queues_->posted(tagged_, tag_);
      if (locks_) port_->unlock();
    }

    bool must_wait = false;

   private:
    ShmPort* port_ = nullptr;
    bool locks_ = false;
    const bool tagged_;
    const uint64_t tag_;
  };

  // Fills `completed`.
  void progress();
  // Whether that has lately served a peer. A put or an atomic operation leaves no completion here.
  bool take_served() {
    bool was_read = control_.was_read.load(std::memory_order_relaxed);
    if (was_read) control_.was_read.store(false, std::memory_order_relaxed);
    return std::exchange(has_served_, false) || was_read;
  }

  // Any other call that reads the completion queue. It makes no progress.
  class Reading {
   public:
    explicit Reading(ShmPort* port) : port_(port) {
      if (port != nullptr) port->queues_->hide(true);
    }
    Reading(const Reading&) = delete;
    ~Reading() {
      if (port_ != nullptr) port_->queues_->hide(false);
    }

   private:
    ShmPort* const port_;
  };

 private:
  ShmPort(Endpoint& endpoint, Completions& completions, std::unique_ptr<ShmQueues> queues);

  bool lock_peer(ShmLink& link) {
    coalescer_.transmitted();
    if (!link.is_admitted()) {
      if (control_.news) review_links_if_unlocked();
      if (!link.is_admitted()) return false;
    }
    return !link.must_reclaim && link.try_lock();
  }
  static int32_t refusal_by(ShmLink& link);

  bool lock();
  void unlock();
  bool take_lock_from_dead();
  void time_blockage(bool hears);
  void report_gone();

  void review_links();
  void review_links_if_unlocked();
  bool review(ShmLink& link, bool probes);
  bool has_gone(const ShmLink& link, bool probes) const;
  void cut(ShmLink& link, uint32_t epoch);
  void rest(ShmLink& link);
  void release(ShmPeer& peer);

  ShmLink* find(const std::string& name);
  int add_link(const std::string& name, ShmLink*& added);
  void remove_link(std::list<ShmLink>::iterator link);
  void accept_new_peers(bool probes);
  void bind(ShmLink& link, uint32_t slot);

  Endpoint& endpoint_;
  ControlBlock& control_;
  Completions& completions_;
  const std::unique_ptr<ShmQueues> queues_;
  Coalescer coalescer_;
  std::list<ShmLink> links_;
  // Our slots that belong to a link.
  std::bitset<ControlBlock::kSlots> bound_;

  // Times are in milliseconds. That of the next look at the links is 0 if none is needed.
  int64_t next_review_ = 0;
  int64_t next_probe_ = 0;
  bool has_served_ = false;
  bool must_report_ = false;
  bool must_probe_ = false;
  int64_t last_blocked_ = 0;
  int64_t blocked_for_ = 0;
};

}  // namespace jfabric::ofi
