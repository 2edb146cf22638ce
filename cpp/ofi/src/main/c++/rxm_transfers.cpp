// How rxm's transfers are followed, and flushed when their connection ends.
#include <arpa/inet.h>
#include <rdma/fi_errno.h>

#include <cstdlib>
#include <utility>

#include "rxm.h"

namespace jfabric::ofi {
namespace {

using rxm::Packet;
using rxm::Type;

// The fields that an error has in every version.
constexpr size_t kErrorBytes = offsetof(fi_cq_err_entry, err_data_size) + sizeof(size_t);

fi_cq_data_entry completion(void* context, uint64_t flags) {
  return {context, flags, 0, nullptr, 0};
}

}  // namespace

void Rxm::hook(fid_cq* queue) {
  queue_ = queue;
  if (signals_each_completion_) signal.find(queue);
  fi_ops_cq& calls = completions_.install(queue->ops, this);
  calls.read = [](fid_cq* self, void* entries, size_t count) {
    auto& hook = decltype(completions_)::of(self->ops);
    if (count == 0) return hook.original->read(self, entries, 0);
    return hook.owner->read_queue(static_cast<fi_cq_data_entry*>(entries), count);
  };
  calls.readerr = [](fid_cq* self, fi_cq_err_entry* entry, uint64_t) -> ssize_t {
    auto error = std::exchange(decltype(completions_)::of(self->ops).owner->error_, std::nullopt);
    if (!error) return -FI_EAGAIN;
    memcpy(entry, &*error, kErrorBytes);
    return 1;
  };
  stub_.fid.context = this;
  stub_.msg = &stub_messages_;
  // Its one call acknowledges a read.
  stub_messages_.send = [](fid_ep* self, const void*, size_t, void*, fi_addr_t, void* context) {
    static_cast<Rxm*>(self->fid.context)->incoming_.at(context).stage = Incoming::acknowledging;
    return ssize_t{0};
  };
}

void Rxm::hook_transfers(Connection& connection) {
  using MessageHook = decltype(connection.messages);
  fi_ops_msg& messages = connection.messages.install(connection.endpoint->msg, &connection);
  messages.send = [](fid_ep* self, const void* packet, size_t length, void* descriptor,
                     fi_addr_t peer, void* context) {
    MessageHook& hook = MessageHook::of(self->msg);
    ssize_t result = hook.original->send(self, packet, length, descriptor, peer, context);
    return hook.owner->owner->sent(*hook.owner, packet, context, result);
  };
  messages.inject = [](fid_ep* self, const void* packet, size_t length, fi_addr_t peer) {
    MessageHook& hook = MessageHook::of(self->msg);
    ssize_t result = hook.original->inject(self, packet, length, peer);
    return hook.owner->owner->sent(*hook.owner, packet, nullptr, result);
  };
  connection.rma.install(connection.endpoint->rma, &connection).readv =
      [](fid_ep* self, const iovec* parts, void** descriptors, size_t count, fi_addr_t peer,
         uint64_t remote, uint64_t key, void* context) {
        auto& hook = decltype(connection.rma)::of(self->rma);
        ssize_t result =
            hook.original->readv(self, parts, descriptors, count, peer, remote, key, context);
        return hook.owner->owner->started_read(*hook.owner, context, result);
      };
}

// Odd, and so unlike the address of an operation.
uint64_t Rxm::new_serial() { return ++serials_ << 1 | 1; }

uint64_t Rxm::take_orphan() {
  uint64_t serial = orphans_.front();
  orphans_.pop_front();
  return serial;
}

ssize_t Rxm::sent(Connection& connection, const void* bytes, void* context, ssize_t result) {
  const Packet& packet = *static_cast<const Packet*>(bytes);
  if (packet.type == Type::read_done) {
    incoming_.at(context).stage = result == -FI_EAGAIN ? Incoming::read : Incoming::acknowledging;
    if (result == 0 || result == -FI_EAGAIN) return result;
    end(connection, true);
    return 0;
  }
  if (result == 0 && (packet.type == Type::rendezvous || packet.type == Type::atomic)) {
    Type reply = packet.type == Type::atomic ? Type::atomic_reply : Type::read_done;
    requests_.insert_or_assign(packet.id,
                               Request{&connection, reply, context, sending, packet.connection});
    connection.requests.insert(packet.id);
    if (context != nullptr) unsent_.insert_or_assign(context, &connection);
  }
  return result;
}

ssize_t Rxm::started_read(Connection& connection, void* context, ssize_t result) {
  auto incoming = incoming_.find(context);
  if (incoming == incoming_.end()) return result;
  incoming->second.stage = Incoming::reading;
  if (result == 0 || result == -FI_EAGAIN) return result;
  end(connection, true);
  return 0;
}

ssize_t Rxm::read_queue(fi_cq_data_entry* entries, size_t count) {
  while (!error_) {
    ssize_t result = completions_.original->read(queue_, entries, count);
    if (result > 0) {
      auto is_dropped = [this](const fi_cq_data_entry& entry) { return !accepts(entry); };
      result = std::remove_if(entries, entries + result, is_dropped) - entries;
      if (result > 0) return result;
    } else if (result == -FI_EAVAIL) {
      if (recover(*entries)) return 1;
    } else {
      // One at a time, and only after all that the core provider has to say of that connection.
      for (; result == -FI_EAGAIN && !closed_.empty(); closed_.pop_front()) {
        if (flush_next(*closed_.front(), *entries)) return 1;
        forget(*closed_.front());
      }
      return result;
    }
  }
  return -FI_EAVAIL;
}

// Whether rxm gets to see a completion.
bool Rxm::accepts(const fi_cq_data_entry& entry) {
  if (entry.flags & FI_REMOTE_WRITE) return true;
  if (entry.flags & FI_RECV) {
    posted_--;
    if (takes_long_eager_) take_extension(static_cast<Buffer*>(entry.op_context), entry.len);
    return accepts_packet(entry.op_context);
  }
  if (completes_long_eager(entry.op_context, 0)) return false;
  if (!unsent_.empty()) unsent_.erase(entry.op_context);
  if (!incoming_.empty() && (entry.flags & FI_SEND)) forget_incoming(entry.op_context);
  return true;
}

bool Rxm::accepts_packet(void* context) {
  Packet& packet = packet_at(context);
  switch (packet.type) {
    case Type::eager:
    case Type::segment:
      packet.flags |= FI_REMOTE_CQ_DATA;
      packet.data = 0;
      return true;
    case Type::read_done:
      if (packet.control_data == rxm::kWithdraw) {
        withdrawals_.emplace_back(packet.connection, packet.id);
        return drop_packet(context);
      }
      [[fallthrough]];
    case Type::atomic_reply:
      return accepts_reply(packet) || drop_packet(context);
    case Type::rendezvous:
    case Type::atomic:
      break;
    default:
      return true;
  }
  auto numbered = by_number_.find(packet.connection);
  if (numbered == by_number_.end() || numbered->second->closing) return drop_packet(context);
  if (packet.type == Type::rendezvous) {
    packet.flags |= FI_REMOTE_CQ_DATA;
    packet.data = new_serial();
    incoming_.insert_or_assign(context,
                               Incoming{numbered->second, packet.data, Incoming::announced});
    numbered->second->incoming.insert(context);
  }
  return true;
}

bool Rxm::accepts_reply(const Packet& packet) {
  auto request = requests_.find(packet.id);
  if (request == requests_.end() || request->second.reply != packet.type) return false;
  Connection& connection = *request->second.connection;
  // A peer that has not yet handled the connection's start gives -1 for its number.
  if (packet.connection != connection.number && packet.connection != UINT64_MAX) return false;
  connection.requests.erase(packet.id);
  requests_.erase(request);
  return true;
}

// Posts the buffer again. But before 1.20 tcp has rxm match a message by its header alone; that
// receive must fail, so the packet is then made empty, and true is returned.
bool Rxm::drop_packet(void* context) {
  Buffer& buffer = *static_cast<Buffer*>(context);
  if (places_directly() && buffer.matched_receive != nullptr) {
    make_empty(packet_at(context), new_serial());
    return true;
  }
  free_payload(&buffer);
  post_if_wanted(&buffer);
  return false;
}

void Rxm::make_empty(Packet& packet, uint64_t serial) {
  packet.type = Type::eager;
  packet.size = 0;
  packet.flags |= FI_REMOTE_CQ_DATA;
  packet.data = serial;
  losses_.insert(serial);
}

// Reads an error. Gives a success in its place, or drops it, or keeps it for rxm.
bool Rxm::recover(fi_cq_data_entry& entry) {
  struct {
    fi_cq_err_entry entry;
    uint64_t room[8];
  } error = {};
  if (completions_.original->readerr(queue_, &error.entry, 0) <= 0) return false;
  void* context = error.entry.op_context;
  if (completes_long_eager(context, std::abs(error.entry.err))) return false;
  if (auto unsent = unsent_.extract(context)) {
    end(*unsent.mapped(), true);
    entry = completion(context, FI_SEND);
    return true;
  }
  if (auto incoming = incoming_.find(context); incoming != incoming_.end()) {
    end(*incoming->second.connection, true);
    return false;
  }
  // verbs gives no reliable flags with an error.
  if (context != nullptr && static_cast<Buffer*>(context)->state == posted_state_) {
    posted_--;
    entry = completion(context, FI_RECV);
    return drop_packet(context);
  }
  error_ = error.entry;
  return false;
}

void Rxm::orphan_messages(Connection& connection) {
  for (auto next = connection.incoming.begin(); next != connection.incoming.end();) {
    void* context = *next++;
    if (incoming_.at(context).stage == Incoming::announced) orphan(context);
  }
}

void Rxm::orphan(void* context) {
  uint64_t serial = incoming_.at(context).serial;
  Packet& packet = packet_at(context);
  make_empty(packet, serial);
  if (packet.operation == rxm::kTagged) orphans_.push_back(serial);
  forget_incoming(context);
}

ssize_t Rxm::inject_read_done(Connection& connection, uint64_t number, uint64_t id,
                              uint64_t control_data) {
  Packet packet{};
  packet.control_version = rxm::kControlVersion;
  packet.header_version = rxm::kHeaderVersion;
  packet.type = Type::read_done;
  packet.connection = number;
  packet.id = id;
  packet.control_data = control_data;
  return connection.messages.original->inject(connection.endpoint, &packet, sizeof packet, 0);
}

void Rxm::withdraw(const void* operation) {
  for (auto& [id, request] : requests_) {
    if (request.operation != operation || request.reply != Type::read_done) continue;
    if (request.withdrawn || request.connection->closing) return;
    request.withdrawn =
        inject_read_done(*request.connection, request.peers_number, id, rxm::kWithdraw) == 0;
    return;
  }
}

// The sender is told that the message was read, and so rxm frees its side as after success.
void Rxm::give_up_withdrawn() {
  for (; !withdrawals_.empty(); withdrawals_.pop_front()) {
    auto [number, id] = withdrawals_.front();
    auto numbered = by_number_.find(number);
    if (numbered == by_number_.end() || numbered->second->closing) continue;
    Connection& connection = *numbered->second;
    auto found = std::find_if(
        connection.incoming.begin(), connection.incoming.end(), [&, id = id](void* context) {
          return incoming_.at(context).stage == Incoming::announced && packet_at(context).id == id;
        });
    if (found == connection.incoming.end()) continue;
    ssize_t result = inject_read_done(connection, UINT64_MAX, id, 0);
    if (result == -FI_EAGAIN) return;
    if (result == 0) orphan(*found);
  }
}

void Rxm::forget_incoming(void* context) {
  if (auto incoming = incoming_.extract(context)) {
    incoming.mapped().connection->incoming.erase(context);
  }
}

// Makes up the next completion that a transfer of a closed connection waits for, if there is one.
bool Rxm::flush_next(Connection& connection, fi_cq_data_entry& entry) {
  if (!connection.incoming.empty()) {
    void* context = *connection.incoming.begin();
    const Incoming& incoming = incoming_.at(context);
    if (incoming.stage == Incoming::reading) losses_.insert(incoming.serial);
    entry = completion(context, incoming.stage == Incoming::acknowledging ? FI_SEND : FI_READ);
    return accepts(entry);
  }
  if (connection.requests.empty()) return false;
  uint64_t id = *connection.requests.begin();
  Request request = requests_.at(id);
  if (unsent_.erase(request.context) > 0) {
    entry = completion(request.context, FI_SEND);
    return true;
  }
  connection.requests.erase(id);
  requests_.erase(id);
  // rxm posts the buffer again before it reads the next completion.
  entry = completion(std::exchange(spare_, nullptr), FI_RECV);
  rxm::AtomicReply reply{};
  reply.packet.control_version = rxm::kControlVersion;
  reply.packet.header_version = rxm::kHeaderVersion;
  reply.packet.type = request.reply;
  reply.packet.id = id;
  reply.status = htonl(-FI_ECONNABORTED);
  memcpy(&packet_at(entry.op_context), &reply, sizeof reply);
  if (request.reply == Type::read_done)
    losses_.insert(reinterpret_cast<uintptr_t>(request.operation));
  return true;
}

}  // namespace jfabric::ofi
