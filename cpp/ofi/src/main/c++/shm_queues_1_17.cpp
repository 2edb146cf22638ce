// The shm provider of libfabric 1.17.
//
// A sender writes commands to a ring in the receiver's segment, and borrows a place there for each.
// A large send, a put or an atomic then waits for a status in the sender's ring of replies.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "shm_queues.h"

namespace jfabric::ofi {
namespace {

class Queues final : public ShmQueues {
  // The provider's structures, as far as they are needed.

  struct Region;

  struct TableEntry {
    char name[256];
    int64_t id;
    fi_addr_t address;
    Region* region;
  };

  struct Table {
    char search_tree[88];
    TableEntry entries[kTableEntries];
  };

  struct Region {
    uint8_t layout;
    int32_t process;
    uint8_t copies_with_peers;
    uint8_t copies_with_self;
    uint32_t large_buffers_per_peer;
    void* base;
    pthread_spinlock_t lock;
    std::atomic<int32_t> signal;
    Table* table;
    size_t bytes;
    size_t free_places;
    size_t free_large_transfers;
    size_t commands, replies, small_pool, large_pool, peer_states;
  };

  struct PeerState {
    char name[256];
    int64_t our_index;
    uint32_t in_large_transfer;
    uint32_t request_sent;
  };

  struct alignas(16) Command {
    uint64_t id;
    int64_t sender;
    uint32_t op;
    uint16_t protocol;
    uint16_t flags;
    uint64_t bytes;
    // The offset of its small buffer in the receiver's segment, or of its reply in the sender's.
    uint64_t offset;
    uint64_t atomics_reply;
    uint64_t tag;
    uint64_t padding;
    // From here on a short message has its payload instead.
    uint32_t large_count;
    int16_t large_buffers[94];

    bool is_message() const { return op == kUntagged || op == kTagged; }
    bool is_whole_message() const { return is_message() && protocol <= kInject; }
    bool is_atomic() const { return op >= kAtomic && op <= kCompare; }
    // The second entry names the memory.
    size_t entries() const { return op == kRead || op == kWrite || is_atomic() ? 2 : 1; }
    // Whether its sender gives back one place, and its buffers.
    bool is_loan() const {
      if (is_atomic()) return atomics_reply != 0;
      return (is_message() || entries() == 2) && protocol > kInject;
    }
    bool has_small_buffer() const {
      return op == kConnectionRequest || ((is_message() || entries() == 2) && protocol == kInject);
    }
  };
  static_assert(sizeof(Command) == 256);

  // The sender's record of an operation that waits for a reply.
  struct Transfer {
    Command command;
    int64_t peer;
    void* context;
    iovec pieces[4];
    uint32_t piece_count;
    uint64_t flags;
    size_t bytes_done;
  };

  struct Reply {
    Transfer* transfer;
    std::atomic<uint64_t> status;
  };

  template <typename Entry>
  struct Ring {
    size_t size, mask, read, written;

    Entry& operator[](size_t position) {
      return reinterpret_cast<Entry*>(this + 1)[position & mask];
    }
  };

  // A list of the provider's spare records. The link stands before each.
  struct Spares {
    size_t size;
    void** top;

    void push(void* record) {
      void** link = static_cast<void**>(record) - 1;
      *link = top;
      top = link;
    }
  };

  struct Arrival {
    Node node;
    fid_ep* endpoint;
    Command command;
  };

  struct Matcher;

  // A posted receive, or a message that met none.
  struct Match {
    Node node;
    Matcher* matcher;
    uint64_t address, bytes, tag, flags;
    void* context;
    size_t count;
    void** descriptors;
    Arrival* arrival;
  };

  struct MatchList {
    Node head;
    void* test;
  };

  struct Matcher {
    size_t kind;
    void* self;
    void* calls[8];
    struct {
      size_t size;
      void* get_untagged;
      int (*get_tagged)(Matcher*, fi_addr_t, uint64_t, Match**);
      void* queue[2];
      void (*free)(Match*);
    } * owner;
    struct {
      size_t size;
      void* start_untagged;
      int (*start_tagged)(Match*);
    } * provider;
    MatchList posted[2];
    uint64_t settings[5];
    MatchList untagged, tagged;
  };

  // A receive or a put whose data comes in turns, through large buffers.
  struct Assembly {
    Node node;
    Command command;
    Match* receive;
  };

  struct Internals {
    Region* volatile region;
    int32_t lock;
    Matcher* matcher;
    Spares *arrivals, *transfers, *assemblies;
    Node assembling;
  };

  static constexpr uint8_t kLayout = 4;
  static constexpr size_t kBaseOffset = 16;
  static constexpr uint32_t kConnectionRequest = 256;
  static constexpr uint16_t kInTurns = 4;
  static constexpr uint64_t kBufferEmpty = 1025;
  static constexpr uint64_t kBufferFilled = 1026;
  // Not the provider's: the answer to a withdrawal.
  static constexpr uint64_t kDropped = 2048;
  static constexpr uint8_t kCopiesOn = 1;
  static constexpr uint8_t kCopiesOff = 2;
  static constexpr int kReplyRounds = 4;
  // Beyond this, a saved message keeps its place in the ring, and so senders come to wait.
  static constexpr size_t kMaxSavedBytes = size_t{1} << 30;

  // A tagged message that was taken out of the provider's list, which has 1,024 entries for all.
  // A whole one is cut off after its payload, which may be longer than a command has room for.
  struct Saved {
    uint32_t bytes;
    bool keeps_place;
    // Where the provider writes its link when it is done with the arrival.
    void* link;
    Arrival arrival;

    bool is_private() const { return arrival.command.is_whole_message() && !keeps_place; }
  };
  struct FreeSaved {
    void operator()(Saved* saved) const { operator delete(saved); }
  };

  // A place in the ring of replies that is in use.
  struct Waiting {
    uint16_t place;
    uint8_t peer;
    bool abandoned;
  };

 public:
  Queues(Endpoint& endpoint, Completer complete, Internals& internals)
      : ShmQueues(endpoint, std::move(complete)),
        internals_(internals),
        region_(*internals.region) {
    lock_ = SegmentLock(&region_.lock);
    pthread_spin_init(&idle_region_.lock, PTHREAD_PROCESS_PRIVATE);
    idle_region_.table = region_.table;
    uint64_t word;
    may_copy_ = region_.copies_with_peers != kCopiesOff &&
                read_word(getpid(), reinterpret_cast<uintptr_t>(&word), word);
    // Left open, the provider would try it by writing to the process that has a peer's id.
    region_.copies_with_peers = may_copy_ ? kCopiesOn : kCopiesOff;
    for (size_t place = replies().size; place-- > 0;) free_places_.push_back(place);
  }

  static std::unique_ptr<ShmQueues> find(Endpoint& endpoint, Completer complete) {
    if (endpoint.segment->header_field<uint8_t>(0) != kLayout) return nullptr;
    auto* region = endpoint.segment->header_field<Region*>(kBaseOffset);
    auto* internals =
        static_cast<Internals*>(find_in_endpoint(endpoint, reinterpret_cast<uintptr_t>(region)));
    bool known =
        internals != nullptr &&
        region->replies == region->commands + sizeof(Ring<Command>) + region->free_places * 256 &&
        region->table->entries[kTableEntries - 1].id == -1 &&
        internals->matcher->self == internals->matcher && internals->assembling.is_empty() &&
        internals->matcher->tagged.head.is_empty();
    return known ? std::make_unique<Queues>(endpoint, std::move(complete), *internals) : nullptr;
  }

  int insert(ShmLink& link, const std::string& name) override {
    int result = add_address(link, name);
    // A failure leaves half an entry, which the next call adopts.
    if (result < 0) result = add_address(link, name);
    if (result < 0) return result;
    TableEntry* entries = region_.table->entries;
    TableEntry* entry = std::find_if(entries, entries + kTableEntries, [&](const TableEntry& each) {
      return each.address == link.address;
    });
    link.index = static_cast<int>(entry - entries);
    if (entry->id >= 0 && entry->region != MAP_FAILED) {
      links_[link.index] = &link;
      link.process = entry->region->process;
      link.lock = SegmentLock(&entry->region->lock);
      uint64_t word;
      link.readable =
          link.is_foreign() &&
          read_word(link.process, reinterpret_cast<uintptr_t>(entry->region->base), word);
      return 0;
    }
    // The provider accepts the address of a peer that has just closed, and maps nothing. It can
    // remove only what it has mapped. Unmapping no bytes does nothing.
    entry->id = link.index;
    entry->region = &idle_region_;
    remove(link);
    return check("open", -FI_ENOENT);
  }

  void remove(ShmLink& link) override {
    fi_av_remove(endpoint_.addresses, &link.address, 1, 0);
    // The provider leaves these for the next peer with that index.
    state_of(link) = PeerState{"", -1, 0, 0};
    region_.table->entries[link.index].region = nullptr;
    links_[link.index] = nullptr;
  }

  // The provider looks only at the first reply, so one that never came would hold up all others.
  // Here the ring is a pool of places, and the provider is shown one at a time.
  bool begin(ShmLink& link, bool answered, bool copies) override {
    if (answered) {
      if (!is_fair(free_places_.size(), transfer_counts_[link.index])) return false;
      show(free_places_.back(), 0);
      uint8_t wanted = copies ? kCopiesOn : kCopiesOff;
      if (region_.copies_with_peers != wanted) region_.copies_with_peers = wanted;
    }
    if (link.is_foreign()) return true;
    if (answered) link.our_slot->withdrawn[free_places_.back()] = false;
    PeerState& state = state_of(link);
    if (state.our_index < 0) state.our_index = link.our_slot->index;
    link.our_slot->loans.rollback.store(commands_of(region_of(link)).written + 1,
                                        std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
  }

  void end(ShmLink& link, bool answered) override {
    if (answered && replies().written != replies().read) {
      uint16_t place = free_places_.back();
      free_places_.pop_back();
      waiting_.push_back({place, static_cast<uint8_t>(link.index), false});
      transfer_counts_[link.index]++;
      show(0, 0);
      if (!link.is_foreign()) {
        link.our_slot->loans.places++;
        mark_buffers(link, replies()[place].transfer->command, true);
      }
    }
    if (!link.is_foreign()) link.our_slot->loans.rollback.store(0, std::memory_order_release);
  }

  bool has_room(const ShmLink& link, size_t messages) const override {
    return region_of(link).free_places >= messages;
  }

  bool atomics_need_own_lock() const override { return false; }

  Unexpected unexpected(bool tagged, uint64_t tag) const override {
    if (!tagged) {
      return matcher().untagged.head.is_empty() ? Unexpected::nothing : Unexpected::in_segment;
    }
    auto first = saved_.lower_bound(tag);
    if (first == saved_.end() || first->first != tag) return Unexpected::nothing;
    return first->second->is_private() ? Unexpected::in_private_memory : Unexpected::in_segment;
  }

  void posted(bool tagged, uint64_t tag) override {
    if (!tagged) return;
    auto first = saved_.lower_bound(tag);
    if (first == saved_.end() || first->first != tag) return;
    Match* receive = nullptr;
    int result = matcher().owner->get_tagged(&matcher(), FI_ADDR_UNSPEC, tag, &receive);
    if (result == -FI_ENOENT) matcher().owner->free(receive);
    if (result != 0) return;
    Saved& saved = *first->second;
    receive->arrival = &saved.arrival;
    void** spares = internals_.arrivals->top;
    // The provider takes the region's lock and gives back a place, which this message has not kept.
    hide(saved.is_private());
    matcher().provider->start_tagged(receive);
    hide(false);
    internals_.arrivals->top = spares;
    forget(first);
  }

  bool has_unexpected() const override {
    return !saved_.empty() || !matcher().untagged.head.is_empty();
  }

  bool has_work() const override {
    return region_.signal.load(std::memory_order_relaxed) != 0 || replies_left_;
  }

  uint64_t commands_taken() const override { return commands_of(region_).read; }

  void hide(bool hidden) override { internals_.region = hidden ? &idle_region_ : &region_; }

  bool has_transfers(const ShmLink& link) const override {
    return transfer_counts_[link.index] > 0;
  }

  void abandon(ShmLink& link) override {
    for (Waiting& each : waiting_) {
      if (each.peer != link.index || each.abandoned) continue;
      each.abandoned = true;
      const Reply& reply = replies()[each.place];
      const Transfer& transfer = *reply.transfer;
      const Command& command = transfer.command;
      bool delivered = command.protocol == kInTurns
                           ? reply.status == kBufferEmpty && transfer.bytes_done == command.bytes
                           : reply.status == 0;
      complete_(transfer.context, delivered && command.op != kRead && !command.is_atomic());
    }
  }

  std::pair<ShmLink*, size_t> find_send(const void* context) const override {
    for (const Waiting& each : waiting_) {
      if (!each.abandoned && replies()[each.place].transfer->context == context) {
        return {links_[each.peer], each.place};
      }
    }
    return {};
  }

  bool progress() override {
    run();
    // The provider clears the signal each time that it runs, so the last look must come after that.
    for (int round = 1;; round++) {
      replies_left_ = round > kReplyRounds;
      if (replies_left_ || waiting_.empty() || !collect_replies()) break;
    }
    save_unexpected();
    if (must_recount_) recount();
    return true;
  }

  void roll_back(PeerSlot& slot) override {
    uint64_t rollback = slot.loans.rollback.exchange(0);
    if (rollback != 0) commands_of(region_).written = rollback - 1;
    // Until the recount: it may have taken a small buffer and no place.
    if (region_.free_places > 0) region_.free_places--;
    region_.signal = 1;
    must_recount_ = true;
  }

  bool purge(ShmLink& link) override {
    if (link.is_foreign()) {
      // Its small puts were reported done, and its connection request cannot be told from
      // another's.
      progress();
      if (commands_of(region_).read != commands_of(region_).written) return false;
    }
    auto is_stale = [&](const Command& command) {
      return command.sender == link.index && command.op != kConnectionRequest &&
             !command.is_whole_message();
    };
    purge_ring(is_stale);
    Node& untagged = matcher().untagged.head;
    for (Node* node = untagged.next; node != &untagged;) {
      auto* match = reinterpret_cast<Match*>(std::exchange(node, node->next));
      if (is_stale(match->arrival->command)) discard(match);
    }
    for (auto each = saved_.begin(); saved_large_[link.index] > 0 && each != saved_.end();) {
      auto current = each++;
      if (is_stale(current->second->arrival.command)) forget(current);
    }
    for (Node* node = internals_.assembling.next; node != &internals_.assembling;) {
      auto* assembly = reinterpret_cast<Assembly*>(std::exchange(node, node->next));
      if (assembly->command.sender == link.index) abort(assembly);
    }
    if (link.their_slot != nullptr) new (&link.their_slot->loans) Loans{};
    recount();
    return true;
  }

  void drop_withdrawn(ShmLink& link) override {
    for (auto each = saved_.begin(); saved_large_[link.index] > 0 && each != saved_.end();) {
      auto current = each++;
      const Command& command = current->second->arrival.command;
      if (command.sender != link.index || command.is_whole_message()) continue;
      size_t place = place_of(link, command);
      if (!link.their_slot->withdrawn[place]) continue;
      forget(current);
      replies_of(region_of(link))[place].status = kDropped;
      region_of(link).signal = 1;
    }
  }

  bool reclaim(ShmLink& link) override {
    if (!link.has_stopped()) return false;
    auto reclaimed = [&](const Waiting& each) {
      if (each.peer != link.index) return false;
      internals_.transfers->push(replies()[each.place].transfer);
      release(each);
      return true;
    };
    waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), reclaimed), waiting_.end());
    state_of(link).in_large_transfer = 0;
    return true;
  }

 private:
  using SavedMessages = std::multimap<uint64_t, std::unique_ptr<Saved, FreeSaved>>;

  static Ring<Command>& commands_of(Region& region) {
    return *at<Ring<Command>>(&region, region.commands);
  }
  static Ring<Reply>& replies_of(Region& region) {
    return *at<Ring<Reply>>(&region, region.replies);
  }
  static size_t small_buffer_of(Region& region, const Command& command) {
    return at<Pool>(&region, region.small_pool)->index_of(at<char>(&region, command.offset));
  }
  Ring<Reply>& replies() const { return replies_of(region_); }
  Matcher& matcher() const { return *internals_.matcher; }
  Region& region_of(const ShmLink& link) const {
    return *region_.table->entries[link.index].region;
  }
  PeerState& state_of(const ShmLink& link) const {
    return at<PeerState>(&region_, region_.peer_states)[link.index];
  }

  // Where the sender of a large message waits for its reply.
  size_t place_of(const ShmLink& sender, const Command& command) const {
    return (command.offset - region_of(sender).replies - sizeof(Ring<Reply>)) / sizeof(Reply);
  }

  void run() {
    region_.signal.store(1, std::memory_order_relaxed);
    run_provider();
  }

  void show(size_t place, size_t count) {
    replies().read = place;
    replies().written = place + count;
  }

  void release(const Waiting& each) {
    free_places_.push_back(each.place);
    transfer_counts_[each.peer]--;
  }

  void mark_buffers(ShmLink& link, const Command& command, bool borrowed) {
    Loans& loans = link.our_slot->loans;
    if (command.protocol == kInject) {
      loans.small_buffers[small_buffer_of(region_of(link), command)] = borrowed;
    }
    for (uint32_t each = 0; command.protocol == kInTurns && each < command.large_count; each++) {
      loans.large_buffers[command.large_buffers[each]] = borrowed;
    }
  }

  static bool is_our_turn(const Reply& reply) {
    uint64_t status = reply.status.load(std::memory_order_acquire);
    if (status != kBufferEmpty && status != kBufferFilled) return status != FI_EBUSY;
    return (status == kBufferFilled) == (reply.transfer->command.op == kRead);
  }

  // Tells whether the provider ran.
  bool collect_replies() {
    bool ran = false;
    std::bitset<kTableEntries> locked_out;
    auto collected = [&](const Waiting& each) {
      if (each.abandoned || locked_out[each.peer] || !is_our_turn(replies()[each.place])) {
        return false;
      }
      ShmLink& link = *links_[each.peer];
      if (!link.try_lock()) {
        locked_out[each.peer] = replies_left_ = true;
        return false;
      }
      ran = true;
      bool complete = collect(link, each.place);
      link.unlock();
      if (complete) release(each);
      return complete;
    };
    waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), collected), waiting_.end());
    return ran;
  }

  bool collect(ShmLink& link, size_t place) {
    Reply& reply = replies()[place];
    const Command& command = reply.transfer->command;
    if (reply.status == kDropped) {
      // The provider frees a send in turns only when all of it was taken.
      reply.transfer->bytes_done = command.bytes;
      reply.status = command.protocol == kInTurns ? kBufferEmpty : 0;
    }
    show(place, 1);
    run();
    bool complete = replies().read == replies().written;
    show(0, 0);
    if (!complete || link.is_foreign()) return complete;
    Loans& loans = link.our_slot->loans;
    mark_buffers(link, command, false);
    if (loans.repaid[place]) {
      loans.repaid[place] = false;
      region_of(link).free_places--;
    } else {
      loans.places--;
    }
    return true;
  }

  void save_unexpected() {
    Node& head = matcher().tagged.head;
    while (!head.is_empty()) {
      auto* match = reinterpret_cast<Match*>(head.next);
      save(*match->arrival);
      discard(match);
    }
  }

  void save(const Arrival& arrival) {
    const Command& command = arrival.command;
    constexpr size_t kPayloadOffset = offsetof(Command, large_count);
    constexpr size_t kHeadBytes = sizeof(Saved) - sizeof(Command) + kPayloadOffset;
    bool whole = command.is_whole_message();
    size_t bytes = std::max(sizeof(Saved), whole ? kHeadBytes + command.bytes : 0);
    auto* saved = new (operator new(bytes)) Saved{static_cast<uint32_t>(bytes), false, {}, arrival};
    if (command.protocol == kInject) {
      memcpy(at<char>(saved, kHeadBytes), at<char>(&region_, command.offset), command.bytes);
      at<Pool>(&region_, region_.small_pool)->push(small_buffer_of(region_, command));
      saved->arrival.command.protocol = kInline;
    }
    saved_.emplace(command.tag, saved);
    saved_bytes_ += bytes;
    // Nothing else would slow down a sender that is not jfabric.
    bool foreign = region_.table->entries[command.sender].id >= 0 && !is_jfabric(command.sender);
    if (whole) {
      saved->keeps_place = foreign || saved_bytes_ > kMaxSavedBytes;
      (saved->keeps_place ? kept_places_ : region_.free_places)++;
      return;
    }
    saved_large_[command.sender]++;
    ShmLink* link = links_[command.sender];
    if (link == nullptr || link->their_slot == nullptr) return;
    link->their_slot->loans.repaid[place_of(*link, command)] = true;
    link->their_slot->loans.places--;
    region_.free_places++;
  }

  void forget(SavedMessages::iterator entry) {
    const Saved& saved = *entry->second;
    if (!saved.arrival.command.is_whole_message()) saved_large_[saved.arrival.command.sender]--;
    kept_places_ -= saved.keeps_place;
    saved_bytes_ -= saved.bytes;
    saved_.erase(entry);
  }

  void discard(Match* match) {
    match->node.unlink();
    internals_.arrivals->push(match->arrival);
    matcher().owner->free(match);
  }

  void abort(Assembly* assembly) {
    assembly->node.unlink();
    if (assembly->receive != nullptr) {
      complete_(assembly->receive->context, false);
      matcher().owner->free(assembly->receive);
    }
    internals_.assemblies->push(assembly);
  }

  template <typename Test>
  void purge_ring(Test is_stale) {
    Ring<Command>& ring = commands_of(region_);
    size_t end = ring.read;
    for (size_t position = ring.read; position != ring.written;) {
      bool stays = !is_stale(ring[position]);
      for (size_t left = ring[position].entries(); left > 0; left--, position++) {
        if (stays) ring[end++] = ring[position];
      }
    }
    ring.written = end;
  }

  // A program that is not jfabric keeps no record of its loans, so it must have none.
  bool knows_all_loans() const {
    for (size_t index = 0; index < kTableEntries; index++) {
      const TableEntry& entry = region_.table->entries[index];
      if (entry.id < 0 || is_jfabric(index) || (links_[index] != nullptr && links_[index]->gone)) {
        continue;
      }
      if (replies_of(*entry.region).read != replies_of(*entry.region).written) return false;
    }
    return true;
  }

  // Frees every place and buffer that no message and no loan accounts for.
  void recount() {
    must_recount_ = !knows_all_loans();
    if (must_recount_) return;
    size_t places = kept_places_;
    std::bitset<kQueueEntries> small;
    std::bitset<kTableEntries> large;
    auto count = [&](const Command& command) {
      places += command.entries() - command.is_loan();
      if (command.has_small_buffer()) small[small_buffer_of(region_, command)] = true;
    };
    Ring<Command>& ring = commands_of(region_);
    for (size_t position = ring.read; position != ring.written;
         position += ring[position].entries()) {
      count(ring[position]);
    }
    Node& untagged = matcher().untagged.head;
    for (Node* node = untagged.next; node != &untagged; node = node->next) {
      count(reinterpret_cast<Match*>(node)->arrival->command);
    }
    const ControlBlock& control = *endpoint_.segment->control();
    for (uint32_t number = 0; number < control.slots_in_use; number++) {
      if (control.slots[number].state == PeerSlot::free) continue;
      const Loans& loans = control.slots[number].loans;
      places += loans.places;
      small |= loans.small_buffers;
      large |= loans.large_buffers;
    }
    region_.free_places = ring.size - std::min(places, ring.size);
    // The provider checks the pool too.
    region_.free_large_transfers = kTableEntries;
    at<Pool>(&region_, region_.small_pool)->free_all_but(small);
    at<Pool>(&region_, region_.large_pool)->free_all_but(large);
  }

  Internals& internals_;
  Region& region_;
  Region idle_region_{};

  std::vector<uint16_t> free_places_;
  std::vector<Waiting> waiting_;
  uint16_t transfer_counts_[kTableEntries] = {};
  bool replies_left_ = false;

  SavedMessages saved_;
  size_t saved_bytes_ = 0;
  size_t kept_places_ = 0;
  uint32_t saved_large_[kTableEntries] = {};
  bool must_recount_ = false;
};

}  // namespace

std::unique_ptr<ShmQueues> ShmQueues::of_1_17(Endpoint& endpoint, Completer complete) {
  return Queues::find(endpoint, std::move(complete));
}

}  // namespace jfabric::ofi
