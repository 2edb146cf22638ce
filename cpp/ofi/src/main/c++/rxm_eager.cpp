// Tagged messages above rxm's eager limit, sent at once all the same.
//
// rxm's rendezvous takes three trips where a socket takes one. Its variables for a higher limit
// hold for the whole process, enlarge every buffer, and must be equal on both sides. So two ports
// say in their connection request that they take longer messages, and the sender gives the core
// provider rxm's eager packet itself. A C peer says nothing, and gets the rendezvous.
#include <new>

#include "peers.h"
#include "rxm.h"

namespace jfabric::ofi {
namespace {

// The core provider's list has four entries, and the header takes one.
constexpr size_t kMostParts = 3;

}  // namespace

fid_ep* Rxm::long_eager_route(const Peer& peer, size_t count, size_t bytes) const {
  if (bytes <= eager_limit_ || bytes > kLongEagerBytes || count > kMostParts) return nullptr;
  // With a second connection, it is not known which one rxm's own messages take.
  auto [only, end] = by_address_.equal_range(host_and_port(peer.name.data()));
  if (only == end || std::next(only) != end) return nullptr;
  const Connection& connection = *only->second;
  bool takes_it = connection.takes_long_eager && connection.established && !connection.closing;
  return takes_it ? connection.endpoint : nullptr;
}

ssize_t Rxm::send_long_eager(fid_ep* route, const iovec* parts, size_t count, size_t bytes,
                             uint64_t tag, fi_context2& context) {
  static_assert(sizeof context >= sizeof(rxm::Packet));
  auto* header = new (&context) rxm::Packet{};
  header->control_version = rxm::kControlVersion;
  header->type = rxm::Type::eager;
  header->header_version = rxm::kHeaderVersion;
  header->operation = rxm::kTagged;
  header->size = bytes;
  header->tag = tag;
  iovec list[kMostParts + 1] = {{header, sizeof *header}};
  std::copy_n(parts, count, list + 1);
  // An odd context is none of rxm's.
  return fi_sendv(route, list, nullptr, count + 1, 0, reinterpret_cast<char*>(&context) + 1);
}

bool Rxm::completes_long_eager(void* context, int error) {
  if ((reinterpret_cast<uintptr_t>(context) & 1) == 0) return false;
  completed_sends.emplace_back(static_cast<char*>(context) - 1, error);
  return true;
}

}  // namespace jfabric::ofi
