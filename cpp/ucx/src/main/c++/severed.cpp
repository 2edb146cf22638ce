#include "severed.h"

#include <sys/socket.h>

#include "port.h"

namespace jfabric::ucx {
namespace {

// UCX 1.13 forgets an atomic operation that it had queued.
void end_forgotten(Port& port, Peer* peer) {
  for (uint32_t index = 0; index < port.slots_used && peer->operations > 1; index++) {
    Slot* slot = port.slot(index);
    if (slot->stage == Stage::pending && slot->peer == peer && slot->key != nullptr) {
      port.complete(slot, lost(peer));
    }
  }
}

}  // namespace

void Severed::before_close(Peer* peer) {
  closing_ = peer;
  if (peer->port->sees_endpoints_destroyed) {
    waiting_[peer->endpoint] = peer;
  } else {
    done_.push_back(peer);
  }
}

void Severed::after_close() { closing_ = nullptr; }

// UCX would keep the socket for as long as the peer does, and go on reading. Now it reads what has
// arrived, finds the end and closes. That also fails an endpoint that cannot be closed by force.
void Severed::flushing(int socket) {
  if (closing_ == nullptr || socket < 0) return;
  sockaddr_storage address;
  socklen_t length = sizeof(address);
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&address), &length) != 0) return;
  shutdown(socket, SHUT_RD);
  sockets_.erase(closing_->socket);
  closing_->socket = socket;
  sockets_[socket] = closing_;
}

void Severed::socket_closed(int socket) {
  auto found = sockets_.find(socket);
  if (found == sockets_.end()) return;
  found->second->socket = -1;
  sockets_.erase(found);
}

void Severed::destroyed(ucp_ep_h endpoint) {
  auto found = waiting_.find(endpoint);
  if (found == waiting_.end()) return;
  done_.push_back(found->second);
  waiting_.erase(found);
}

void Severed::complete(Port& port) {
  for (Peer* peer : done_) {
    if (peer->socket >= 0) {
      // Only now, after UCX's last write. Until then Linux lets a peer keep the socket full.
      shutdown(peer->socket, SHUT_RDWR);
      socket_closed(peer->socket);
    }
    if (port.sees_endpoints_destroyed) end_forgotten(port, peer);
    port.push({RecordKind::completed, kDone, *peer->sever_token, 0, 0, 0, 0});
    port.release(peer);
  }
  done_.clear();
}

void Severed::complete_all(Port& port) {
  for (auto& [endpoint, peer] : waiting_) done_.push_back(peer);
  for (Peer* peer : done_) peer->socket = -1;
  complete(port);
}

}  // namespace jfabric::ucx

using namespace jfabric::ucx;

int32_t jf_ucx_sever(int64_t handle, int64_t token, int64_t from) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(from);
  peer->sever_token = token;
  peer->operations++;
  peer->handshake_deadline =
      std::min(peer->handshake_deadline, std::chrono::steady_clock::now() + port.liveness_time);
  port.disconnect(peer);
  return jfabric::kPending;
}
