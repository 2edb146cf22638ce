// What an shm port knows of one other worker. Confined as the port is.
//
// Two jfabric workers each take a slot in the other's segment. Their connection has an epoch, and
// either side cuts it by raising that. Each side then fails what it has pending, drops what it has
// from the other, except for messages that are there whole, and admits the other to the new epoch.
#pragma once

#include <sys/types.h>

#include <list>
#include <string>
#include <vector>

#include "guarded_copy.h"
#include "peers.h"
#include "segment.h"
#include "spin_locks.h"

namespace jfabric::ofi {

struct ShmLink;

// A handle. It lasts for one epoch; a later one has its own.
struct ShmPeer : Peer {
  ShmLink* link = nullptr;
  uint32_t epoch = 0;
};

struct ShmLink {
  // Whether the peer is not jfabric. It then has no slots, and the provider's own connection
  // request is used.
  bool is_foreign() const { return segment.control() == nullptr; }
  // Whether the peer will never use this link again.
  bool is_over() const { return gone || evicted; }
  bool is_cut() const { return their_slot != nullptr && their_slot->epoch > epoch; }
  // Whether the peer has dropped all that we sent in earlier epochs.
  bool is_admitted() const {
    return is_foreign() || (their_slot != nullptr && our_slot->admitted == epoch + 1);
  }
  // Whether the peer will see our last cut before it acts again. It looks when it takes its lock.
  bool has_stopped() const {
    return is_over() || is_self || is_admitted() || lock.holder() != SegmentLock::kOwner;
  }

  // Takes the lock of the peer's segment, unless that is held or the peer has cut the connection.
  bool try_lock() const {
    if (!(is_self && held_locks().own != nullptr) && !lock.try_lock(our_slot_number)) return false;
    held_locks().peer = lock.word();
    if (!is_cut()) return true;
    unlock();
    return false;
  }

  void unlock() const {
    held_locks().peer = nullptr;
    if (!(is_self && held_locks().own != nullptr)) lock.unlock();
  }

  std::string name;
  Segment segment;
  pid_t process = 0;
  bool is_self = false;
  // Whether we may read its memory.
  bool readable = false;

  // How the provider knows it.
  size_t alias = 0;
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  int index = -1;
  SegmentLock lock;

  // Ours is in its segment, and theirs in ours. Theirs is null until it has come.
  PeerSlot* our_slot = nullptr;
  PeerSlot* their_slot = nullptr;
  int our_slot_number = SegmentLock::kUnknown;
  uint32_t their_slot_number = 0;

  uint32_t epoch = 0;
  Ticket ticket;
  // It has closed or died.
  bool gone = false;
  bool reported = false;
  // When a refused call may next ask whether it has died.
  int64_t next_probe = 0;
  // Neither side had a use for the link, and one of them freed the other's slot.
  bool evicted = false;
  // What it sent is still to be dropped; what we sent is still to be taken back.
  bool must_purge = false;
  bool must_reclaim = false;

  std::list<ShmPeer> handles;
  // The tokens of the severs that are pending.
  std::vector<int64_t> severs;
};

}  // namespace jfabric::ofi
