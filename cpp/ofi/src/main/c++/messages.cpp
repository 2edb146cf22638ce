// A port's tagged and untagged messages.
#include <algorithm>
#include <chrono>

#include "port.h"

namespace jfabric::ofi {
namespace {

constexpr std::chrono::milliseconds kPeekTime{10};
constexpr int kSendRounds = 4;
constexpr int64_t kMostFragments = 3;

fi_msg_tagged tagged_message(Vector& vector, fi_addr_t peer, uint64_t tag, uint64_t ignore,
                             Operation& operation) {
  return {vector.pieces, vector.descriptors, vector.count, peer, tag, ignore, &operation, 0};
}

}  // namespace

// The list that the library gets may be longer than `bytes`, and is never empty: rxm starts no read
// for a large message that meets an empty receive, and waits for that read for ever.
inline void Port::scatter(const Part* list, size_t count, Vector& vector) {
  if (list->length > 0) gather(list, count, vector);
  if (spare_memory_ == nullptr) {
    vector.pieces[vector.count] = domain_.overflow();
    vector.descriptors[vector.count++] = nullptr;
  } else if (vector.count == 0) {
    vector.pieces[0] = {&spare_byte_, 1};
    vector.descriptors[vector.count++] = spare_memory_->descriptor(scope_);
  }
}

int32_t Port::send(int64_t token, const Peer& peer, const Part& part, uint64_t tag) {
  if (!injects(part)) return send(token, peer, &part, 1, tag);
  if (must_wait(peer)) return kAgain;
  ShmPort::Injecting call(shm(), peer);
  if (call.refusal != kDone) return call.refusal;
  ssize_t result =
      fi_tinject(endpoint_->ep, from_handle<void>(part.address), part.length, peer.address, tag);
  return result == 0 ? kDone : refusal(result);
}

int32_t Port::send(int64_t token, const Peer& peer, const Part* list, size_t count, uint64_t tag) {
  Vector vector;
  gather(list, count, vector);
  if (must_wait(peer)) return kAgain;
  ShmPort::Transmitting call(shm(), peer, ShmPort::Kind::send, vector.bytes);
  if (call.refusal != kDone) return call.refusal;
  call.append_ticket(vector.pieces, vector.descriptors, vector.count);
  Operation& operation = prepare(token);
  if (rxm_ != nullptr) {
    if (fid_ep* route = rxm_->long_eager_route(peer, vector.count, vector.bytes)) {
      return submitted(operation, State::transmitting,
                       Rxm::send_long_eager(route, vector.pieces, vector.count, vector.bytes, tag,
                                            operation.context));
    }
  }
  announce(operation);
  operation.capacity = vector.bytes;
  fi_msg_tagged message = tagged_message(vector, peer.address, tag, 0, operation);
  ssize_t result = fi_tsendmsg(endpoint_->ep, &message, FI_COMPLETION | send_flags_);
  return submitted(operation, State::transmitting, result);
}

int32_t Port::send_untagged(int64_t token, const Peer& peer, const Part& part) {
  if (shm_ != nullptr && part.length > inject_limit_ &&
      part.length <= kMostFragments * inject_limit_) {
    return send_fragments(peer, part);
  }
  if (must_wait(peer)) return kAgain;
  if (injects(part)) {
    ShmPort::Injecting call(shm(), peer);
    if (call.refusal != kDone) return call.refusal;
    ssize_t result =
        fi_inject(endpoint_->ep, from_handle<void>(part.address), part.length, peer.address);
    return result == 0 ? kDone : refusal(result);
  }
  ShmPort::Transmitting call(shm(), peer, ShmPort::Kind::send, part.length);
  if (call.refusal != kDone) return call.refusal;
  Vector vector;
  gather(&part, 1, vector);
  call.append_ticket(vector.pieces, vector.descriptors, vector.count);
  Operation& operation = prepare(token);
  announce(operation);
  operation.capacity = vector.bytes;
  fi_msg message{vector.pieces, vector.descriptors, vector.count, peer.address, &operation, 0};
  ssize_t result = fi_sendmsg(endpoint_->ep, &message, FI_COMPLETION | send_flags_);
  int32_t status = submitted(operation, State::transmitting, result);
  // sockets only queues it. The engine's answer to a close may be this worker's last call.
  if (endpoint_->sockets != nullptr) {
    for (int round = 0; round < kSendRounds && operation.state != State::idle; round++) drain();
  }
  return status;
}

int32_t Port::receive(int64_t token, const Part* list, size_t count, uint64_t tag, uint64_t mask) {
  if (free_tagged_receives_ == 0) return kAgain;
  ShmPort::Receiving call(shm(), true, tag);
  if (call.must_wait) return kAgain;
  Vector vector;
  scatter(list, count, vector);
  if (auto claimed = first_claimed(tag, mask); claimed != claimed_.end()) {
    int32_t status = claim(token, **claimed, vector);
    if (status != kAgain) claimed_.erase(claimed);
    return status;
  }
  Operation& operation = prepare(token);
  operation.capacity = vector.bytes;
  uint64_t ignore = ~mask & tag_bits_;
  // opx has neither fi_trecvv nor fi_recvv.
  ssize_t result = vector.count == 1
                       ? fi_trecv(endpoint_->ep, vector.pieces->iov_base, vector.pieces->iov_len,
                                  *vector.descriptors, FI_ADDR_UNSPEC, tag, ignore, &operation)
                       : fi_trecvv(endpoint_->ep, vector.pieces, vector.descriptors, vector.count,
                                   FI_ADDR_UNSPEC, tag, ignore, &operation);
  if (result == 0) free_tagged_receives_--;
  return submitted(operation, State::receiving_tagged, result);
}

int32_t Port::receive_untagged(int64_t token, const Part& part) {
  ShmPort::Receiving call(shm(), false, 0);
  if (call.must_wait) return kAgain;
  Vector vector;
  scatter(&part, 1, vector);
  Operation& operation = prepare(token);
  operation.capacity = vector.bytes;
  operation.buffer = from_handle<char>(part.address);
  ssize_t result = vector.count == 1
                       ? fi_recv(endpoint_->ep, vector.pieces->iov_base, vector.pieces->iov_len,
                                 *vector.descriptors, FI_ADDR_UNSPEC, &operation)
                       : fi_recvv(endpoint_->ep, vector.pieces, vector.descriptors, vector.count,
                                  FI_ADDR_UNSPEC, &operation);
  return submitted(operation, State::receiving_untagged, result);
}

Probe* Port::probe(uint64_t tag, uint64_t mask) {
  // Receives that were posted earlier get their messages first.
  drain();
  if (auto claimed = first_claimed(tag, mask); claimed != claimed_.end()) {
    Probe* message = *claimed;
    claimed_.erase(claimed);
    return message;
  }
  auto missed = [&](Probe* peek) { return peek->state == State::idle && probes_.erase(peek) > 0; };
  late_probes_.erase(std::remove_if(late_probes_.begin(), late_probes_.end(), missed),
                     late_probes_.end());
  for (auto late = late_probes_.begin(); late != late_probes_.end(); ++late) {
    Probe* message = *late;
    // A second peek could overtake it.
    if (message->state == State::peeking) return nullptr;
    if (((message->tag ^ tag) & mask) == 0) {
      late_probes_.erase(late);
      return message;
    }
  }
  return peek(tag, mask);
}

// Claims the first message that matches in the library's queue.
Probe* Port::peek(uint64_t tag, uint64_t mask) {
  if (spare_probe_ == nullptr) {
    auto made = std::make_unique<Probe>();
    spare_probe_ = made.get();
    probes_.emplace(spare_probe_, std::move(made));
  }
  Probe* peek = spare_probe_;
  Vector nothing;
  fi_msg_tagged request = tagged_message(nothing, FI_ADDR_UNSPEC, tag, ~mask & tag_bits_, *peek);
  if (fi_trecvmsg(endpoint_->ep, &request, FI_PEEK | FI_CLAIM | FI_COMPLETION) != 0) return nullptr;
  peek->state = State::peeking;
  auto deadline = std::chrono::steady_clock::now() + kPeekTime;
  for (bool busy = true; peek->state == State::peeking;) {
    if (!busy && std::chrono::steady_clock::now() > deadline) break;
    busy = drain();
  }
  if (peek->state == State::idle) return nullptr;
  spare_probe_ = nullptr;
  if (peek->state == State::found) return peek;
  late_probes_.push_back(peek);
  return nullptr;
}

int32_t Port::receive_probed(int64_t token, Probe& message, const Part& part) {
  ShmPort::Receiving call(shm(), true, message.tag);
  if (call.must_wait) return kAgain;
  Vector vector;
  scatter(&part, 1, vector);
  return claim(token, message, vector);
}

int32_t Port::claim(int64_t token, Probe& message, Vector& vector) {
  message.token = token;
  message.capacity = vector.bytes;
  fi_msg_tagged request = tagged_message(vector, FI_ADDR_UNSPEC, message.tag, 0, message);
  ssize_t result = fi_trecvmsg(endpoint_->ep, &request, FI_CLAIM | FI_COMPLETION);
  int32_t status = submitted(message, State::claiming, result);
  if (status < 0) probes_.erase(&message);
  return status;
}

// Comes before a receive or probe looks at the library's queue, in which all messages are younger.
inline std::list<Probe*>::iterator Port::first_claimed(uint64_t tag, uint64_t mask) {
  if (rxm_ != nullptr && rxm_->has_orphans()) drop_orphans();
  return std::find_if(claimed_.begin(), claimed_.end(),
                      [&](const Probe* message) { return ((message->tag ^ tag) & mask) == 0; });
}

// Discards the large messages that can no longer be read. rxm gives a message up only by its tag,
// so those before it are claimed too. One that the application has probed fails its receive.
void Port::drop_orphans() {
  while (rxm_->has_orphans()) {
    uint64_t serial = rxm_->take_orphan();
    auto is_it = [serial](const Probe* other) {
      return other->state == State::found && other->serial == serial;
    };
    bool found = std::any_of(probes_.begin(), probes_.end(),
                             [&](const auto& entry) { return is_it(entry.second.get()); });
    while (!found && rxm_->is_lost(serial)) {
      Probe* next = peek(0, 0);
      if (next == nullptr) break;
      claimed_.push_back(next);
      found = is_it(next);
    }
    auto orphan = std::find_if(claimed_.rbegin(), claimed_.rend(), is_it);
    if (orphan == claimed_.rend()) continue;
    Probe& message = **orphan;
    claimed_.erase(std::next(orphan).base());
    rxm_->take_loss(serial);
    Vector nothing;
    fi_msg_tagged request = tagged_message(nothing, FI_ADDR_UNSPEC, message.tag, 0, message);
    message.state = State::discarding;
    fi_trecvmsg(endpoint_->ep, &request, FI_CLAIM | FI_DISCARD | FI_COMPLETION);
  }
}

void Port::cancel(int64_t token) {
  Operation& operation = operations_[static_cast<uint32_t>(token)];
  if (operation.token != token || operation.state != State::receiving_tagged) return;
  operation.state = State::cancelling;
  fi_cancel(&endpoint_->ep->fid, &operation);
}

void Port::withdraw(int64_t token) {
  Operation& operation = operations_[static_cast<uint32_t>(token)];
  if (operation.token != token || operation.state != State::transmitting) return;
  if (rxm_ != nullptr) rxm_->withdraw(&operation);
  if (shm_ != nullptr) shm_->withdraw(&operation);
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int32_t jf_ofi_send_tagged(int64_t port, int64_t token, int64_t peer, int64_t address,
                           int64_t length, int64_t memory, int64_t tag) {
  return Entered(port)->send(token, *from_handle<Peer>(peer), {address, length, memory}, tag);
}

int32_t jf_ofi_send_parts(int64_t handle, int64_t token, int64_t peer, int32_t count, int64_t tag) {
  Entered port(handle);
  return port->send(token, *from_handle<Peer>(peer), port->parts, count, tag);
}

int32_t jf_ofi_send_untagged(int64_t port, int64_t token, int64_t peer, int64_t address,
                             int64_t length, int64_t memory) {
  return Entered(port)->send_untagged(token, *from_handle<Peer>(peer), {address, length, memory});
}

int32_t jf_ofi_receive_tagged(int64_t port, int64_t token, int64_t address, int64_t length,
                              int64_t memory, int64_t tag, int64_t mask) {
  Part part{address, length, memory};
  return Entered(port)->receive(token, &part, 1, tag, mask);
}

int32_t jf_ofi_receive_parts(int64_t handle, int64_t token, int32_t count, int64_t tag,
                             int64_t mask) {
  Entered port(handle);
  return port->receive(token, port->parts, count, tag, mask);
}

int32_t jf_ofi_receive_untagged(int64_t port, int64_t token, int64_t address, int64_t length,
                                int64_t memory) {
  return Entered(port)->receive_untagged(token, {address, length, memory});
}

int64_t jf_ofi_probe(int64_t port, int64_t tag, int64_t mask) {
  return to_handle(Entered(port)->probe(tag, mask));
}

int64_t jf_ofi_probed_tag(int64_t message) {
  return static_cast<int64_t>(from_handle<Probe>(message)->tag);
}

int64_t jf_ofi_probed_length(int64_t message) {
  return static_cast<int64_t>(from_handle<Probe>(message)->length);
}

int32_t jf_ofi_receive_probed(int64_t port, int64_t token, int64_t message, int64_t address,
                              int64_t length, int64_t memory) {
  return Entered(port)->receive_probed(token, *from_handle<Probe>(message),
                                       {address, length, memory});
}

void jf_ofi_cancel(int64_t port, int64_t token) { Entered(port)->cancel(token); }

void jf_ofi_withdraw(int64_t port, int64_t token) { Entered(port)->withdraw(token); }
