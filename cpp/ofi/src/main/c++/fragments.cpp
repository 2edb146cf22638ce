// Untagged messages on shm that are a little longer than the provider injects.
//
// Above 4 KiB the receiver would copy the message with a system call and then answer, which takes
// five times as long. A frame's head pushes a payload of 4 KiB just past that size. So such a
// message is injected in fragments, all under the receiver's lock, so that no other comes between
// them. Each takes a receive. The first one gets the whole message, and the others complete empty.
#include <algorithm>
#include <cstring>
#include <utility>

#include "port.h"

namespace jfabric::ofi {
namespace {

// A fragment's immediate data has the message's length above its own offset.
constexpr int kOffsetBits = 32;

}  // namespace

// If a later fragment is refused, the message is sent again from its start.
int32_t Port::send_fragments(const Peer& peer, const Part& part) {
  ShmPort::Injecting call(shm(), peer);
  if (call.refusal != kDone) return call.refusal;
  if (!call.has_room((part.length + inject_limit_ - 1) / inject_limit_)) return kAgain;
  for (int64_t offset = 0; offset < part.length; offset += inject_limit_) {
    ssize_t result = fi_injectdata(endpoint_->ep, from_handle<void>(part.address + offset),
                                   std::min(inject_limit_, part.length - offset),
                                   part.length << kOffsetBits | offset, peer.address);
    if (result != 0) return refusal(result);
  }
  return kDone;
}

void Port::take_fragment(Operation& receive, size_t length, uint64_t data) {
  size_t total = data >> kOffsetBits;
  size_t offset = static_cast<uint32_t>(data);
  if (offset == 0) {
    // The last message's sender was refused, or died.
    if (assembling_ != nullptr) complete(*assembling_, kDone, 0, 0);
    assembling_ = &receive;
    assembled_ = length;
    return;
  }
  if (assembling_ != nullptr && offset == assembled_ && length <= receive.capacity) {
    if (offset + length <= assembling_->capacity) {
      memcpy(assembling_->buffer + offset, receive.buffer, length);
    }
    assembled_ += length;
    if (assembled_ == total) complete(*std::exchange(assembling_, nullptr), kDone, total, 0);
  }
  complete(receive, kDone, 0, 0);
}

}  // namespace jfabric::ofi
