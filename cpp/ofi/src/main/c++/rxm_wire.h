// What rxm sends over its core provider. It is the same from libfabric 1.17 to 2.6.
#pragma once

#include <cstdint>

namespace jfabric::ofi::rxm {

constexpr uint8_t kConnectVersion = 1;
constexpr uint8_t kControlVersion = 4;
constexpr uint8_t kProtocolVersion = 3;
constexpr uint8_t kHeaderVersion = 2;

// No version reads `queue_size`, so it can carry a Route's generation. The low half of `id` is the
// number by which the sender knows the connection, and the high half is its process.
struct Connect {
  uint8_t version;
  uint8_t endianness;
  uint8_t control_version;
  uint8_t protocol_version;
  uint16_t port;
  uint8_t flow_control;
  uint8_t extensions;
  uint32_t eager_limit;
  uint32_t queue_size;
  uint64_t id;
};

struct Accept {
  uint64_t id;
  uint32_t queue_size;
  uint8_t flow_control;
  uint8_t extensions;
  uint8_t padding[2];
};

// `extensions` is padding to rxm, which sends 0. With this bit, the sender takes long eager
// messages.
constexpr uint8_t kLongEager = 1;

enum class Type : uint8_t { eager, segment, rendezvous, read_done, atomic, atomic_reply };

constexpr uint8_t kTagged = 1;

struct Packet {
  uint8_t control_version;
  Type type;
  uint16_t segment_size;
  uint32_t segment;
  // The number by which the receiver knows the connection.
  uint64_t connection;
  // Names a request and its reply.
  uint64_t id;
  uint64_t control_data;
  uint8_t header_version;
  uint8_t context_index;
  uint8_t operation;
  uint8_t operation_data;
  uint32_t flags;
  uint64_t size;
  uint64_t data;
  uint64_t tag;
};
static_assert(sizeof(Packet) == 64);

// As the `control_data` of a `read_done`, this asks for one: the sender takes its message back.
constexpr uint64_t kWithdraw = 0x6a66'7769'7468'6472;

struct AtomicReply {
  Packet packet;
  // A negative error, big-endian.
  uint32_t status;
  uint32_t length;
};

}  // namespace jfabric::ofi::rxm
