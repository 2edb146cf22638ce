// How a port cuts a lost peer's connection.
#include <algorithm>

#include "port.h"

namespace jfabric::ofi {

int32_t Port::sever(int64_t token, Peer& peer) {
  return shm_ != nullptr ? shm_->sever(token, peer) : sever_connection(token, peer);
}

int32_t Port::sever_connection(int64_t token, Peer& peer) {
  if (endpoint_->connections() == nullptr) {
    // Nothing is known to stop such a provider's peer, so what it can reach must stay held.
    peers_->disconnect(peer);
    return error_status(ErrorKind::failed, FI_ENOSYS);
  }
  // sockets learns who has connected only from that peer's first bytes.
  if (endpoint_->sockets != nullptr) drain();
  severs_.emplace_back(token, peer.name);
  peers_->sever(peer);
  return kPending;
}

void Port::cut_by_peer(Peer& peer, uint32_t connection) {
  if (endpoint_->sockets != nullptr && connection != 0) drain();  // As above.
  if (Connections* all = endpoint_->connections()) all->cut_by_peer(peer, connection);
}

void Port::complete_severs() {
  Connections& connections = *endpoint_->connections();
  auto finished = std::partition(severs_.begin(), severs_.end(), [&](const auto& cut) {
    return connections.is_closing(cut.second);
  });
  if (finished == severs_.end()) return;
  for (auto cut = finished; cut != severs_.end(); ++cut) {
    completions_.push(Record{RecordKind::completed, kDone, cut->first, 0, 0, 0, 0});
  }
  severs_.erase(finished, severs_.end());
  connections.tidy();
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int32_t jf_ofi_sever(int64_t port, int64_t token, int64_t peer) {
  return from_handle<Port>(port)->sever(token, *from_handle<Peer>(peer));
}

int32_t jf_ofi_last_cut(int64_t peer) { return from_handle<Peer>(peer)->route.last_cut; }

void jf_ofi_cut_by_peer(int64_t port, int64_t peer, int32_t connection) {
  from_handle<Port>(port)->cut_by_peer(*from_handle<Peer>(peer), connection);
}
