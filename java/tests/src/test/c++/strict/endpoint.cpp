#include "endpoint.h"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace strict {
namespace {

constexpr size_t kSendQueue = 256;
// From here on, efa's receiver reads a message, and cannot truncate it.
constexpr size_t kEfaReadSize = 1 << 20;
constexpr int kEfaBadAddress = 7;
// Fewer than the adapter has, so that a test reaches the end.
constexpr size_t kCxiListEntries = 256;

struct Call {
  Domain& domain;
  explicit Call(Domain& entered) : domain(entered) { domain.calls++; }
  ~Call() { domain.calls--; }
};

template <typename Word>
uint64_t apply(const Packet& request, char* target) {
  auto* word = reinterpret_cast<Word*>(target);
  auto operand = static_cast<Word>(request.operand);
  auto expected = static_cast<Word>(request.expected);
  switch (request.atomic_operation) {
    case FI_SUM:
      return __atomic_fetch_add(word, operand, __ATOMIC_SEQ_CST);
    case FI_BAND:
      return __atomic_fetch_and(word, operand, __ATOMIC_SEQ_CST);
    case FI_BOR:
      return __atomic_fetch_or(word, operand, __ATOMIC_SEQ_CST);
    case FI_BXOR:
      return __atomic_fetch_xor(word, operand, __ATOMIC_SEQ_CST);
    case FI_ATOMIC_WRITE:
      return __atomic_exchange_n(word, operand, __ATOMIC_SEQ_CST);
    case FI_CSWAP:
      __atomic_compare_exchange_n(word, &expected, operand, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_SEQ_CST);
      return expected;
    default:
      violation("the model lacks this atomic operation");
  }
}

bool may_match_in_software() {
  const char* mode = getenv("FI_CXI_RX_MATCH_MODE");
  return mode != nullptr && (strcmp(mode, "hybrid") == 0 || strcmp(mode, "software") == 0);
}

}  // namespace

Endpoint::Transfer::Transfer(Buffer buffer, void* context)
    : context(context), parts(buffer.parts, buffer.parts + buffer.count) {
  for (const iovec& part : parts) room += part.iov_len;
  total = room;
}

void Endpoint::Transfer::copy(size_t offset, char* bytes, size_t length, bool inwards) const {
  for (const iovec& part : parts) {
    size_t skipped = std::min(offset, part.iov_len);
    size_t count = std::min(length, part.iov_len - skipped);
    char* own = static_cast<char*>(part.iov_base) + skipped;
    if (count > 0) memcpy(inwards ? own : bytes, inwards ? bytes : own, count);
    offset -= skipped;
    bytes += count;
    length -= count;
  }
}

Endpoint::Endpoint(Domain& domain) : fid_ep{}, domain(domain) {
  links.on_packet = [this](const Packet& packet, const char* payload) { take(packet, payload); };
  links.on_dead = [this](Name peer) { lose(peer); };
}

void Endpoint::progress() {
  Call call(domain);
  links.progress();
}

void Endpoint::check(Buffer buffer) const {
  if ((profile->mr_mode & FI_MR_LOCAL) == 0) return;
  for (size_t index = 0; index < buffer.count; index++) {
    const iovec& part = buffer.parts[index];
    if (part.iov_len == 0) continue;
    auto* region = static_cast<Region*>(buffer.descriptors[index]);
    if (region == nullptr) violation("a buffer has no descriptor");
    if (region->domain != &domain) violation("a descriptor is of another domain");
    size_t offset = static_cast<char*>(part.iov_base) - static_cast<char*>(region->range.iov_base);
    if (offset > region->range.iov_len || part.iov_len > region->range.iov_len - offset) {
      violation("a buffer is outside of its registration");
    }
  }
}

ssize_t Endpoint::admit(Buffer buffer, size_t most_parts, fi_addr_t to) const {
  if (to >= addresses->names.size() || addresses->names[to] == 0) violation("a peer is unknown");
  if (buffer.count > most_parts) return -FI_EINVAL;
  if (buffer.descriptors != nullptr) check(buffer);
  return links.queued(addresses->names[to]) < kSendQueue ? 0 : -FI_EAGAIN;
}

ssize_t Endpoint::send(Buffer buffer, fi_addr_t to, bool tagged, uint64_t tag, void* context) {
  Call call(domain);
  if (ssize_t refusal = admit(buffer, profile->send_parts, to)) return refusal;
  Transfer send(buffer, context);
  if ((tag & ~profile->tag_bits) != 0) return -FI_EINVAL;
  if (send.total > (context == nullptr ? profile->inject_size : profile->max_message)) {
    return -FI_EMSGSIZE;
  }
  send.peer = addresses->names[to];
  Outgoing out{};
  out.packet.tagged = tagged;
  out.packet.tag = tag;
  out.packet.total = send.total;
  if (send.total <= profile->eager_size) {
    std::vector<char> payload(out.total = send.total);
    send.copy(0, payload.data(), payload.size(), false);
    out.read = [payload = std::move(payload)](size_t, char* into, size_t bytes) {
      memcpy(into, payload.data(), bytes);
      return 0;
    };
    out.ended = [this, send](bool sent) {
      if (send.context != nullptr && (sent || profile->dead_peer != 0)) {
        complete(send, sent ? 0 : profile->dead_peer);
      }
    };
  } else {
    // Once this has arrived, nothing tells that the receiver has died.
    out.packet.type = send.type = Packet::announce;
    transfers_.emplace(out.packet.reply_id = ++ids_, send);
    out.ended = [this, id = ids_](bool sent) {
      if (sent || profile->dead_peer == 0) return;
      complete(transfers_.extract(id).mapped(), profile->dead_peer);
    };
  }
  links.send(send.peer, std::move(out));
  return 0;
}

ssize_t Endpoint::receive(Buffer buffer, bool tagged, uint64_t tag, uint64_t ignore, void* context,
                          uint64_t flags) {
  Call call(domain);
  if (buffer.count > profile->receive_parts || ((tag | ignore) & ~profile->tag_bits) != 0) {
    return -FI_EINVAL;
  }
  check(buffer);
  Transfer receive(buffer, context);
  receive.tagged = tagged;
  receive.tag = tag;
  receive.ignore = ignore;
  if ((flags & (FI_CLAIM | FI_PEEK)) == FI_CLAIM) {
    auto claimed = claimed_.extract(context);
    if (!claimed) violation("a message was claimed that no peek has found");
    match(receive, claimed.mapped().packet, claimed.mapped().payload.data());
    return 0;
  }
  auto found = std::find_if(unexpected_.begin(), unexpected_.end(), [&](const Unexpected& message) {
    return receive.matches(message.packet);
  });
  if (found == unexpected_.end()) {
    if (flags & FI_PEEK) {
      complete(receive, FI_ENOMSG);
    } else {
      posted_.push_back(receive);
    }
    return 0;
  }
  if (flags & FI_PEEK) {
    receive.tag = found->packet.tag;
    receive.room = receive.total = found->packet.total;
    complete(receive);
    if ((flags & FI_CLAIM) == 0) return 0;
    claimed_[context] = std::move(*found);
  } else {
    match(receive, found->packet, found->payload.data());
  }
  unexpected_.erase(found);
  return 0;
}

// Only a receive that is not matched can be cancelled.
ssize_t Endpoint::cancel(void* context) {
  auto found = std::find_if(posted_.begin(), posted_.end(),
                            [&](const Transfer& receive) { return receive.context == context; });
  if (found == posted_.end()) return -FI_ENOENT;
  complete(*found, FI_ECANCELED);
  posted_.erase(found);
  return 0;
}

ssize_t Endpoint::access(Packet packet, Buffer buffer, fi_addr_t to, void* context) {
  Call call(domain);
  if (ssize_t refusal = admit(buffer, profile->send_parts, to)) return refusal;
  Transfer transfer(buffer, context);
  if (transfer.total > profile->max_message) return -FI_EMSGSIZE;
  transfer.peer = addresses->names[to];
  transfer.type = packet.type;
  packet.total = transfer.total;
  transfers_.emplace(packet.reply_id = ++ids_, transfer);
  Outgoing out{packet, packet.type == Packet::write ? packet.total : 0, {}, {}};
  out.read = [transfer](size_t offset, char* into, size_t bytes) {
    transfer.copy(offset, into, bytes, false);
    return 0;
  };
  out.ended = [this, id = ids_](bool sent) {
    if (sent || profile->dead_peer == 0) return;
    complete(transfers_.extract(id).mapped(), profile->dead_peer);
  };
  links.send(transfer.peer, std::move(out));
  return 0;
}

void Endpoint::match(Transfer receive, const Packet& packet, const char* payload) {
  receive.tag = packet.tag;
  receive.total = packet.total;
  if (packet.type == Packet::eager) {
    receive.copy(0, const_cast<char*>(payload), packet.total, true);
    return complete(receive);
  }
  if (is(Adapter::efa) && packet.total >= kEfaReadSize && packet.total > receive.room) {
    // The sender is told nothing, and the receiver no length.
    return complete(receive, FI_ETRUNC);
  }
  receive.peer = packet.from;
  receive.type = Packet::fetch;
  Outgoing out{};
  out.packet.total = std::min(receive.room, receive.total);
  transfers_.emplace(out.packet.reply_id = ++ids_, receive);
  reply(packet, Packet::fetch, out);
}

void Endpoint::reply(const Packet& request, Packet::Type type, Outgoing outgoing) {
  outgoing.packet.type = type;
  outgoing.packet.id = request.reply_id;
  if (is_emulated(request.type) && !outgoing.ended) {
    outgoing.ended = [this](bool sent) {
      if (!sent) report_without_operation();
    };
  }
  links.send(request.from, std::move(outgoing));
}

void Endpoint::take(const Packet& packet, const char* payload) {
  if (packet.type == Packet::eager || packet.type == Packet::announce) {
    auto receive = std::find_if(posted_.begin(), posted_.end(),
                                [&](const Transfer& posted) { return posted.matches(packet); });
    if (receive != posted_.end()) {
      match(*receive, packet, payload);
      posted_.erase(receive);
      return;
    }
    unexpected_.push_back({packet, {payload, payload + packet.bytes}});
    if (is(Adapter::cxi) && unexpected_.size() > kCxiListEntries && !may_match_in_software()) {
      violation("unreceived messages have filled the adapter's list");
    }
    return;
  }
  if (packet.id == 0) return serve(packet, payload);
  auto entry = transfers_.find(packet.id);
  if (entry == transfers_.end()) return;
  Transfer& transfer = entry->second;
  if (packet.type == Packet::fetch) {
    Outgoing out{{}, packet.total, {}, {}};
    out.read = [transfer](size_t offset, char* into, size_t bytes) {
      transfer.copy(offset, into, bytes, false);
      return 0;
    };
    out.ended = [this, transfer](bool sent) {
      if (sent || profile->dead_peer != 0) complete(transfer, sent ? 0 : profile->dead_peer);
    };
    transfers_.erase(entry);
    return reply(packet, Packet::data, out);
  }
  if (packet.error == 0) {
    transfer.copy(packet.offset, const_cast<char*>(payload), packet.bytes, true);
  }
  if (!packet.last) return;
  complete(transfer, packet.error);
  transfers_.erase(entry);
}

// Acts on the start of a request's range, if its key allows that.
template <typename Action>
bool Endpoint::with_target(const Packet& request, uint64_t access, Action act) {
  std::lock_guard lock(domain.mutex);
  auto entry = domain.regions.find(request.key);
  if (entry == domain.regions.end()) return false;
  const Region& region = *entry->second;
  auto* start = static_cast<char*>(region.range.iov_base);
  uint64_t offset = request.address;
  if (profile->mr_mode & FI_MR_VIRT_ADDR) offset -= reinterpret_cast<uintptr_t>(start);
  if ((region.access & access) == 0 || offset > region.range.iov_len ||
      request.total > region.range.iov_len - offset ||
      ((profile->mr_mode & FI_MR_ENDPOINT) && region.endpoint != this)) {
    return false;
  }
  act(start + offset);
  return true;
}

void Endpoint::serve(const Packet& request, const char* payload) {
  if (request.type == Packet::write) {
    auto store = [&](char* target) { memcpy(target + request.offset, payload, request.bytes); };
    bool stored = with_target(request, FI_REMOTE_WRITE, store);
    if (request.last) stored ? reply(request, Packet::done, {}) : refuse(request);
    return;
  }
  Outgoing out{{}, request.total, {}, {}};
  uint64_t old = 0;
  auto update = [&](char* target) {
    old = request.total == 4 ? apply<uint32_t>(request, target) : apply<uint64_t>(request, target);
  };
  if (request.type == Packet::atomic) {
    if (!with_target(request, FI_REMOTE_WRITE, update)) return refuse(request);
    out.read = [old](size_t, char* into, size_t bytes) {
      memcpy(into, &old, bytes);
      return 0;
    };
  } else {
    if (!with_target(request, FI_REMOTE_READ, [](char*) {})) return refuse(request);
    out.read = [this, request](size_t offset, char* into, size_t bytes) {
      auto load = [&](char* target) { memcpy(into, target + offset, bytes); };
      return with_target(request, FI_REMOTE_READ, load) ? 0 : FI_EACCES;
    };
  }
  reply(request, Packet::data, out);
}

void Endpoint::refuse(const Packet& request) {
  if (is_emulated(request.type)) return report_without_operation();
  if (is(Adapter::opx)) return;
  Outgoing out{};
  out.packet.error = FI_EACCES;
  reply(request, Packet::done, out);
}

// Whether efa answers it in software. Its first adapters read and write only from API 1.18 on.
bool Endpoint::is_emulated(Packet::Type type) const {
  bool uses_device = domain.api_version >= std::min<uint32_t>(fi_version(), FI_VERSION(1, 18));
  bool is_rma = type == Packet::read || type == Packet::write;
  return is(Adapter::efa) && (type == Packet::atomic || (is_rma && !uses_device));
}

void Endpoint::report_without_operation() {
  if (events == nullptr) violation("an error has no operation, and no event queue is bound");
  events->errors++;
  trace("an error went to the event queue");
}

// The adapter fails what it does itself. An operation that waits for the peer's software stays.
void Endpoint::lose(Name peer) {
  if (profile->dead_peer == 0) return;
  for (auto next = transfers_.begin(); next != transfers_.end();) {
    auto entry = next++;
    const Transfer& transfer = entry->second;
    if (transfer.peer != peer || transfer.type == Packet::announce || is_emulated(transfer.type)) {
      continue;
    }
    complete(transfer, profile->dead_peer);
    transfers_.erase(entry);
  }
}

void Endpoint::forget(Name peer) {
  if (!is(Adapter::efa)) return;
  unexpected_.remove_if([&](const Unexpected& message) { return message.packet.from == peer; });
}

void Endpoint::complete(const Transfer& transfer, int error) {
  fi_cq_err_entry entry{};
  entry.op_context = transfer.context;
  entry.tag = transfer.tag;
  entry.err = error;
  entry.len = std::min(transfer.total, transfer.room);
  if (error == 0 && transfer.total > transfer.room) {
    entry.err = FI_ETRUNC;
    entry.olen = transfer.total - transfer.room;
  } else if (error == FI_EACCES && is(Adapter::efa)) {
    entry.err = FI_EINVAL;
    entry.prov_errno = kEfaBadAddress;
  } else if (error == FI_EACCES && is(Adapter::cxi)) {
    entry.err = FI_EIO;
  } else if (error == FI_EACCES) {
    entry.err = FI_EINVAL;
  }
  queue->entries.push_back(entry);
}

}  // namespace strict
