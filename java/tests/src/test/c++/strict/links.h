// Carries an endpoint's packets over TCP on the loopback interface. Confined as the endpoint is.
//
// The kernel stands in for the adapter: a packet that a socket has taken counts as acknowledged.
// Each socket carries one direction, so that closing it drops nothing that was sent.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

namespace strict {

// The listening port in its low 16 bits; the rest tells it from earlier users of that port.
using Name = uint64_t;
// Every name has it, and no descriptor.
constexpr Name kNameBit = Name{1} << 63;

struct Packet {
  enum Type : uint8_t { eager, announce, fetch, data, write, read, atomic, done };
  static constexpr size_t kPayload = 65536;

  Type type;
  bool tagged;
  bool last;
  uint8_t atomic_operation;
  int32_t error;
  Name from, to;
  // The transfer at the packet's receiver, and the one at its sender.
  uint64_t id, reply_id;
  uint64_t tag, key, address;
  uint64_t total, offset, bytes;
  uint64_t operand, expected;
};

// What is to be sent: `total` bytes in as many packets as that takes.
struct Outgoing {
  Packet packet;
  size_t total;
  // Copies some of the bytes, and gives 0 or an error that ends the transfer.
  std::function<int(size_t offset, char* into, size_t bytes)> read;
  // Tells whether all was sent.
  std::function<void(bool)> ended;
};

class Links {
 public:
  Links();
  Links(const Links&) = delete;
  ~Links();

  // 0 if there was no descriptor.
  Name name() const { return name_; }
  // Readable when `progress` has work.
  int descriptor() const { return epoll_; }

  void send(Name to, Outgoing outgoing);
  size_t queued(Name to) const;
  // Whether a living peer has no room for a message.
  bool has_refused_messages();
  bool has_work() const { return !broken_.empty(); }
  void progress();

  std::function<void(const Packet&, const char* payload)> on_packet;
  std::function<void(Name)> on_dead;

 private:
  struct Link {
    int socket = -1;
    bool waits = false;
    std::deque<Outgoing> queue;
    std::vector<char> bytes;
    size_t written = 0;
  };

  void watch(int operation, int socket, uint32_t events, uint64_t name);
  void flush(Name to, Link& link);
  bool serve_sockets();
  void read_from(int socket);

  const int epoll_;
  const int listener_;
  Name name_ = 0;
  std::map<Name, Link> links_;
  std::vector<Name> broken_;
  std::map<int, std::vector<char>> inbound_;
};

}  // namespace strict
