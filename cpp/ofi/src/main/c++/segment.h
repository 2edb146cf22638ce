// The files in /dev/shm through which the shm provider's endpoints talk.
//
//   | the provider's queues and buffers | unused | ControlBlock: flags, and the PeerSlots |
//
// The owner holds a shared flock on its file, and a visitor locks the byte with its slot's number.
// The kernel drops both at death, so they tell who is alive, across PID namespaces too.
#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <string>

namespace jfabric::ofi {

// The size of the provider's queues and of its table of peers.
constexpr size_t kQueueEntries = 1024;
constexpr size_t kTableEntries = 256;

// What a visitor has borrowed from a 1.17 segment. The segment's lock guards it.
struct alignas(64) Loans {
  // One more than where the command queue ended, while the visitor writes to it; else 0.
  std::atomic<uint64_t> rollback;
  uint32_t places;
  std::bitset<kQueueEntries> small_buffers;
  std::bitset<kTableEntries> large_buffers;
  // The visitor's replies whose place the owner has taken back already.
  std::bitset<kQueueEntries> repaid;
};

struct PeerSlot {
  // The visitor takes a slot, and moves it between wanted and idle. Only the owner frees it.
  enum State : uint32_t { free, wanted, idle };

  std::atomic<State> state;
  // From the visitor: how often either side has cut the connection.
  std::atomic<uint32_t> epoch;
  // From the owner: one more than the epoch in which the visitor may transmit.
  std::atomic<uint32_t> admitted;
  // From the owner: the visitor's index in its table, and whether it can read the visitor's memory.
  int32_t index;
  bool readable;
  char name[111];
  Loans loans;
  // From the visitor, under the segment's lock: the places of the large sends that it takes back.
  std::bitset<kQueueEntries> withdrawn;
};

struct ControlBlock {
  static constexpr uint64_t kVersion = 0x6a66'6f66'6900'0002;
  // More than the peers of a port, since one that was let go holds its slot's byte until it polls.
  static constexpr uint32_t kSlots = 1024;

  uint64_t version;
  // A random number, and where the owner's process has it.
  uint64_t identity;
  uint64_t identity_address;
  std::atomic<bool> closed;
  // Asks the owner to look at its slots.
  std::atomic<bool> news;
  // A peer has made a get, which leaves no other trace.
  std::atomic<bool> was_read;
  std::atomic<uint32_t> slots_in_use;
  PeerSlot slots[kSlots];
};

// A segment, ours or a peer's. Confined as its port is.
class Segment {
 public:
  // An endpoint address that no other process has or had.
  static std::string new_address();
  // Another address for the same file; one for each number from 1 on.
  static std::string alias_of(const std::string& address, size_t number);
  // Removes what dead processes left behind, and checks that one more segment fits.
  static int make_room();

  Segment() = default;
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  // Takes charge of the segment that this process's endpoint has just made.
  int own(const std::string& address);
  // Looks at a peer's segment, which must have the layout of ours.
  int visit(const std::string& address, const Segment& ours);
  // Takes a slot in the control block that was visited, until this is destroyed. Gives its number.
  int take_slot(const std::string& our_address);
  // Removes our segment's name.
  void withdraw();

  // Whether a jfabric peer has closed or died. If it died, this removes its file.
  bool abandoned() const;
  // Whether the file has lost its name, as when another program's endpoint closes.
  bool is_unlinked() const;
  // Whether the visitor who took one of our slots has closed or died.
  bool has_left(uint32_t slot) const;

  // A field of the provider's header, as it was when the segment was opened.
  template <typename T>
  T header_field(size_t offset) const {
    T value;
    __builtin_memcpy(&value, header_ + offset, sizeof value);
    return value;
  }

  // Null if the owner is not jfabric.
  ControlBlock* control() const { return control_; }

 private:
  int read_header(int file);
  int map_control_block(int file);

  std::string path_;
  int file_ = -1;
  bool owned_ = false;
  unsigned char header_[64] = {};
  ControlBlock* control_ = nullptr;
};

}  // namespace jfabric::ofi
