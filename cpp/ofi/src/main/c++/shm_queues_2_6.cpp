// The shm provider of libfabric 2.6.
//
// A sender claims a slot in a ring in the receiver's segment, and fills it. A large send, a put or
// an atomic keeps its command in the sender's segment, and comes back through a ring there. The
// provider's lock guards only the pool of small buffers, but ports hold it while they write. So a
// slot that stays unfilled is known to be a dead sender's.
#include <rdma/fi_tagged.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

#include "shm_queues.h"

namespace jfabric::ofi {
namespace {

class Queues final : public ShmQueues {
  // The provider's structures, as far as they are needed.

  struct Region {
    uint8_t layout;
    uint16_t flags;
    uint8_t copies_with_self;
    uint8_t copies_with_peers;
    uint16_t large_buffers_per_peer;
    uint64_t xpmem[4];
    int32_t process;
    void* base;
    size_t bytes;
    pthread_spinlock_t lock;
    alignas(64) size_t commands;
    size_t small_pool, command_pool, returns, large_pool, peer_states;
  };

  struct TableEntry {
    char name[256];
    bool assigned;
    fi_addr_t address;
    Region* region;
    int descriptor;
  };

  struct Table {
    char search_tree[80];
    TableEntry entries[kTableEntries];
  };

  struct alignas(64) PeerState {
    int64_t our_index;
    uint32_t in_large_transfer;
    uint16_t request_sent;
  };

  struct Command;
  struct Match;

  // The record of an operation that is under way, on either side.
  struct Transfer {
    Node node;
    Match* receive;
    void* device[2];
    bool is_incoming;
    Command* command;
    iovec pieces[4];
    size_t piece_count;
    void* descriptors[4];
    size_t bytes_done;
    void* context;
  };

  struct Command {
    // The next in the list of those that wait for room. In a slot: where the real command is.
    Command* next;
    uint8_t op;
    uint8_t protocol;
    uint8_t flags;
    int16_t sender;
    int16_t receiver;
    uint64_t bytes, data, tag, offset;
    Transfer* senders_transfer;
    Transfer* receivers_transfer;
    size_t piece_count;
    iovec pieces[4];
    char rest[232];
  };
  static_assert(sizeof(Command) == 368);

  template <typename Value>
  struct Ring {
    struct alignas(64) Slot {
      // The slot's position while it is free or claimed; one more when it is filled.
      std::atomic<int64_t> sequence;
      bool is_void;
      Value value;
    };

    alignas(64) std::atomic<int64_t> written;
    alignas(64) int64_t read;
    alignas(64) int32_t size;

    Slot& operator[](int64_t position) {
      return reinterpret_cast<Slot*>(this + 1)[position & (size - 1)];
    }
    bool is_empty() const { return written.load(std::memory_order_relaxed) == read; }
    bool is_filled(int64_t position) { return (*this)[position].sequence == position + 1; }
  };

  struct Matcher {
    void* endpoint[10];
    struct {
      void* others[6];
      void (*free)(Match*);
    } * owner;
  };

  // A posted receive, or a message that met none.
  struct Match {
    Matcher* matcher;
    uint64_t address, bytes, tag;
  };

  // A message that met no receive.
  struct Arrival {
    Node node;
    Match* match;
    fid_ep* endpoint;
    Transfer* transfer;
    Command* command;
    Command copy;
  };

  // Stands before each record of a pool. It points to itself while the record is in use.
  struct RecordHead {
    RecordHead* next;
    void* others[3];
  };

  struct RecordPool {
    RecordHead *first_free, *last_free;
    size_t record_bytes, record_count;
    struct Chunk {
      void* others[5];
      char* first_record;
    } * *chunks;
    size_t chunk_count;
  };

  struct Internals {
    Region* volatile region;
    void* matcher;
    Table* table;
    void* other_pools[2];
    RecordPool* transfers;
    Command *first_without_room, *last_without_room;
    Node unused[2];
    Node arrivals;
  };

  static constexpr uint8_t kLayout = 10;
  static constexpr size_t kBaseOffset = 48;
  static constexpr uint8_t kInTurns = 3;
  static constexpr uint8_t kFailed = 4;
  static constexpr uint8_t kReturns = 8;
  static constexpr uint16_t kCopiesAreSettled = 2;
  static constexpr uint8_t kCopiesOn = 2;
  static constexpr uint16_t kMaxLargeBuffers = 64;
  // The entry of the table that stands for the sender of a withdrawn message.
  static constexpr int16_t kNobody = kTableEntries - 1;

 public:
  Queues(Endpoint& endpoint, Completer complete, Internals& internals)
      : ShmQueues(endpoint, std::move(complete)),
        internals_(internals),
        region_(*internals.region) {
    lock_ = SegmentLock(&region_.lock);
    uint64_t word;
    may_copy_ = (region_.flags & kCopiesAreSettled) == 0 &&
                read_word(getpid(), reinterpret_cast<uintptr_t>(&word), word);
    // Left open, the provider would try it by writing to the process that has a peer's id.
    region_.copies_with_peers = may_copy_ ? kCopiesOn : 0;
    region_.flags |= kCopiesAreSettled;
    entry(kNobody).assigned = true;
    entry(kNobody).region = &region_;
  }

  ~Queues() override {
    // The provider's close would return these commands as done, to a sender that takes them back
    // itself once it sees the close.
    for (Node* node = arrivals().next; node != &arrivals(); node = node->next) {
      auto& arrival = *reinterpret_cast<Arrival*>(node);
      arrival.command = &arrival.copy;
    }
    entry(kNobody).assigned = false;
  }

  static std::unique_ptr<ShmQueues> find(Endpoint& endpoint, Completer complete) {
    if (endpoint.segment->header_field<uint8_t>(0) != kLayout) return nullptr;
    auto* region = endpoint.segment->header_field<Region*>(kBaseOffset);
    auto* internals =
        static_cast<Internals*>(find_in_endpoint(endpoint, reinterpret_cast<uintptr_t>(region)));
    if (internals == nullptr) return nullptr;
    size_t slots = at<Ring<Command>>(region, region->commands)->size;
    bool known = region->small_pool == region->commands + sizeof(Ring<Command>) +
                                           slots * sizeof(Ring<Command>::Slot) &&
                 internals->arrivals.is_empty() &&
                 internals->table->entries[kNobody].address == FI_ADDR_NOTAVAIL;
    return known ? std::make_unique<Queues>(endpoint, std::move(complete), *internals) : nullptr;
  }

  int insert(ShmLink& link, const std::string& name) override {
    int result = add_address(link, name);
    if (result < 0) return result;
    for (link.index = 0; entry(link.index).address != link.address;) link.index++;
    if (entry(link.index).region == nullptr) {
      // The provider maps a peer at the first send, and refuses that send.
      state_of(link).request_sent = true;
      fi_inject(endpoint_.ep, nullptr, 0, link.address);
      state_of(link).request_sent = false;
    }
    Region* region = entry(link.index).region;
    if (region == nullptr) {
      remove(link);
      return check("open", -FI_ENOENT);
    }
    links_[link.index] = &link;
    link.process = region->process;
    link.lock = SegmentLock(&region->lock);
    uint64_t word;
    link.readable = link.is_foreign() &&
                    read_word(link.process, reinterpret_cast<uintptr_t>(region->base), word);
    return 0;
  }

  void remove(ShmLink& link) override {
    // The provider would reset an entry in the peer's table, which may be another's by now. A
    // foreign endpoint of this process is reached through its own mapping.
    Region* region = std::exchange(entry(link.index).region, nullptr);
    if (region != nullptr && !(link.is_foreign() && link.process == getpid())) {
      munmap(region, region->bytes);
    }
    fi_av_remove(endpoint_.addresses, &link.address, 1, 0);
    state_of(link) = PeerState{-1, 0, 0};
    region_.large_buffers_per_peer = std::min(region_.large_buffers_per_peer, kMaxLargeBuffers);
    links_[link.index] = nullptr;
  }

  bool begin(ShmLink& link, bool answered, bool copies) override {
    if (answered) {
      size_t free = command_pool().free;
      if (free <= kSharedEntries && !is_fair(free, commands_to(link).size())) return false;
      uint8_t wanted = copies ? kCopiesOn : 0;
      if (region_.copies_with_peers != wanted) region_.copies_with_peers = wanted;
      if (!link.is_foreign()) link.our_slot->withdrawn[command_pool().top] = false;
    }
    PeerState& state = state_of(link);
    if (state.our_index < 0 && !link.is_foreign()) state.our_index = link.our_slot->index;
    return true;
  }

  void end(ShmLink&, bool) override {}

  // The receiver empties its whole queue under its lock.
  bool has_room(const ShmLink&, size_t) const override { return true; }

  // Their small buffer comes from our own pool.
  bool atomics_need_own_lock() const override { return true; }

  Unexpected unexpected(bool, uint64_t) const override {
    return arrivals().is_empty() ? Unexpected::nothing : Unexpected::in_segment;
  }
  void posted(bool, uint64_t) override {}

  bool has_unexpected() const override { return !arrivals().is_empty(); }

  bool has_work() const override {
    return !commands().is_empty() || !returns().is_empty() ||
           internals_.first_without_room != nullptr;
  }

  uint64_t commands_taken() const override { return commands().read; }

  void hide(bool hidden) override { internals_.region = hidden ? nullptr : &region_; }

  bool has_transfers(const ShmLink& link) const override { return !commands_to(link).empty(); }

  void abandon(ShmLink& link) override {
    stop_resending(link);
    for (Command* command : commands_to(link)) {
      Transfer& transfer = *command->senders_transfer;
      bool writes = command->op != kRead && command->op < kAtomic;
      bool delivered = writes && (command->flags & kFailed) == 0 && has_returned(command) &&
                       (command->protocol != kInTurns || transfer.bytes_done == command->bytes);
      complete_(std::exchange(transfer.context, nullptr), delivered);
      // The provider then copies no more in turns. It still stores an atomic's result.
      __atomic_or_fetch(&command->flags, kFailed, __ATOMIC_SEQ_CST);
      // The receiver's own plain write to the flags can undo that.
      if (writes && command->protocol == kInTurns) transfer.bytes_done = command->bytes;
      if (command->op >= kAtomic) transfer.pieces[0].iov_base = &discarded_result_;
    }
  }

  std::pair<ShmLink*, size_t> find_send(const void* context) const override {
    std::vector<Command*> found = commands_in_use(
        [&](const Command& command) { return command.senders_transfer->context == context; });
    if (found.empty()) return {};
    return {links_[found[0]->receiver], command_pool().index_of(at<char>(found[0], 0))};
  }

  bool progress() override {
    run_provider();
    bool moves = close_gap(commands());
    if (!close_gap(returns())) moves = false;
    if (may_have_leaked_) recount();
    return moves;
  }

  // The slot that it had claimed is found by `close_gap`.
  void roll_back(PeerSlot&) override { may_have_leaked_ = true; }

  bool purge(ShmLink& link) override {
    if (!link.has_stopped() || !drain(commands())) return false;
    for (Node* node = arrivals().next; node != &arrivals();) {
      auto& arrival = *reinterpret_cast<Arrival*>(std::exchange(node, node->next));
      if (arrival.command->sender == link.index && !is_whole(arrival)) discard(arrival);
    }
    abort_assemblies(*entry(link.index).region);
    return true;
  }

  // The provider returns the command of a message that it discards. One in turns needs no receive.
  void drop_withdrawn(ShmLink& link) override {
    Region& sender = *entry(link.index).region;
    Pool& commands = *at<Pool>(&sender, sender.command_pool);
    for (Node* node = arrivals().next; node != &arrivals();) {
      auto& arrival = *reinterpret_cast<Arrival*>(std::exchange(node, node->next));
      const Command& command = *arrival.command;
      if (command.sender != link.index || command.op != kTagged || command.protocol != kCopy ||
          &command == &arrival.copy ||
          !link.their_slot->withdrawn[commands.index_of(at<char>(&command, 0))]) {
        continue;
      }
      uint64_t tag = arrival.match->tag;
      discard_by_tag(arrival);
      // A probe has claimed it.
      if (node->previous == &arrival.node) arrival.match->tag = tag;
    }
  }

  bool reclaim(ShmLink& link) override {
    // Until then the peer may still return them.
    if (!link.is_over() && !link.is_admitted()) return false;
    if (!drain(returns())) return false;
    for (Command* command : commands_to(link)) {
      int64_t position = returns().written++;
      returns()[position].value = command;
      returns()[position].sequence = position + 1;
    }
    return drain(returns());
  }

 private:
  TableEntry& entry(size_t index) const { return internals_.table->entries[index]; }
  PeerState& state_of(const ShmLink& link) const {
    return at<PeerState>(&region_, region_.peer_states)[link.index];
  }
  Ring<Command>& commands() const { return *at<Ring<Command>>(&region_, region_.commands); }
  Ring<Command*>& returns() const { return *at<Ring<Command*>>(&region_, region_.returns); }
  Pool& command_pool() const { return *at<Pool>(&region_, region_.command_pool); }
  Node& arrivals() const { return internals_.arrivals; }

  template <typename Test>
  std::vector<Command*> commands_in_use(Test test) const {
    Pool& pool = command_pool();
    std::vector<Command*> found;
    if (static_cast<size_t>(pool.free) == pool.size) return found;
    std::bitset<kQueueEntries> free;
    for (int index = pool.top; index >= 0; index = pool.links()[index]) free[index] = true;
    for (size_t index = 0; index < pool.size; index++) {
      auto* command = reinterpret_cast<Command*>(pool.at(index));
      if (!free[index] && test(*command)) found.push_back(command);
    }
    return found;
  }

  std::vector<Command*> commands_to(const ShmLink& link) const {
    return commands_in_use([&](const Command& command) { return command.receiver == link.index; });
  }

  bool has_returned(const Command* command) const {
    for (int64_t position = returns().read; position < returns().written; position++) {
      if (returns().is_filled(position) && returns()[position].value == command) return true;
    }
    return false;
  }

  void stop_resending(const ShmLink& link) {
    Command** next = &internals_.first_without_room;
    internals_.last_without_room = nullptr;
    while (Command* command = *next) {
      if (command->receiver == link.index) {
        *next = command->next;
      } else {
        internals_.last_without_room = command;
        next = &command->next;
      }
    }
  }

  // Whether a slot that is claimed now can only be a dead peer's. A port that holds its own lock
  // returns commands, and sends the next turn, without ours.
  bool nobody_writes() const {
    for (size_t index = 0; index < kNobody; index++) {
      const ShmLink* link = links_[index];
      if (entry(index).region == nullptr || (link != nullptr && (link->gone || link->is_self))) {
        continue;
      }
      if (!is_jfabric(index)) return false;
      if (link->lock.holder() == SegmentLock::kOwner && !link->segment.abandoned()) return false;
    }
    return true;
  }

  // Makes a dead sender's slot void. False if the ring waits for a sender that may be alive.
  template <typename Value>
  bool close_gap(Ring<Value>& ring) {
    int64_t first = ring.read;
    if (ring.written == first || ring.is_filled(first)) return true;
    if (!nobody_writes()) return ring.is_filled(first);
    if (ring.is_filled(first)) return true;
    ring[first].is_void = true;
    ring[first].sequence = first + 1;
    return true;
  }

  // Makes the provider take all that is in a ring now.
  template <typename Value>
  bool drain(Ring<Value>& ring) {
    for (int64_t end = ring.written; ring.read < end; run_provider()) {
      if (!close_gap(ring)) return false;
    }
    return true;
  }

  void recount() {
    auto is_atomic = [](const Command& command) { return command.op >= kAtomic; };
    if (!commands().is_empty() || !commands_in_use(is_atomic).empty()) return;
    at<Pool>(&region_, region_.small_pool)->free_all_but(std::bitset<kQueueEntries>());
    may_have_leaked_ = false;
  }

  static bool is_whole(const Arrival& arrival) {
    const Command& command = *arrival.command;
    return command.protocol == kInTurns ? arrival.transfer->bytes_done == command.bytes
                                        : &command == &arrival.copy;
  }

  // Makes a message forget its sender, so that a receive of it fails.
  static void detach(Arrival& arrival) {
    Command& copy = arrival.copy;
    if (arrival.command != &copy) copy = *arrival.command;
    arrival.command = &copy;
    copy.protocol = kCopy;
    copy.flags = 0;
    copy.sender = kNobody;
    copy.receivers_transfer = nullptr;
    copy.piece_count = 1;
    copy.pieces[0] = {nullptr, copy.bytes};
  }

  // Only a tagged message that no probe has claimed can be discarded. A peek finds it by its tag.
  void discard(Arrival& arrival) {
    if (arrival.command->protocol == kInTurns) free_record(*arrival.transfer);
    detach(arrival);
    if (arrival.copy.op == kTagged) discard_by_tag(arrival);
  }

  void discard_by_tag(Arrival& arrival) {
    arrival.match->tag = discarded_tag_;
    fi_msg_tagged peek{nullptr, nullptr, 0, FI_ADDR_UNSPEC, discarded_tag_, 0, &peek_context_, 0};
    fi_trecvmsg(endpoint_.ep, &peek, FI_PEEK | FI_DISCARD);
  }

  static RecordHead& head_of(Transfer& transfer) {
    return reinterpret_cast<RecordHead*>(&transfer)[-1];
  }

  void free_record(Transfer& transfer) {
    RecordPool& pool = *internals_.transfers;
    head_of(transfer).next = pool.first_free;
    if (pool.first_free == nullptr) pool.last_free = &head_of(transfer);
    pool.first_free = &head_of(transfer);
  }

  // Fails the receives and puts that wait for a sender's next turn. The provider has no list of
  // them.
  void abort_assemblies(const Region& sender) {
    const RecordPool& pool = *internals_.transfers;
    for (size_t index = 0; index < pool.record_count; index++) {
      size_t per_chunk = pool.record_count / pool.chunk_count;
      auto& transfer = *at<Transfer>(pool.chunks[index / per_chunk]->first_record,
                                     index % per_chunk * pool.record_bytes);
      if (head_of(transfer).next != &head_of(transfer) || !transfer.is_incoming) continue;
      const Command* command = transfer.command;
      uintptr_t offset =
          reinterpret_cast<uintptr_t>(command) - reinterpret_cast<uintptr_t>(&sender);
      if (offset >= sender.bytes || command->receivers_transfer != &transfer ||
          transfer.bytes_done >= command->bytes) {
        continue;
      }
      if (transfer.receive != nullptr) {
        complete_(transfer.context, false);
        transfer.receive->matcher->owner->free(transfer.receive);
      }
      free_record(transfer);
    }
  }

  Internals& internals_;
  Region& region_;
  bool may_have_leaked_ = false;
  uint64_t discarded_result_ = 0;
  const uint64_t discarded_tag_ = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  fi_context2 peek_context_{};
};

}  // namespace

std::unique_ptr<ShmQueues> ShmQueues::of_2_6(Endpoint& endpoint, Completer complete) {
  return Queues::find(endpoint, std::move(complete));
}

}  // namespace jfabric::ofi
