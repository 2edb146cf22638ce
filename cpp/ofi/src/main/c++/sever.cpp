// How a port cuts a lost peer's connection.
#include "port.h"

namespace jfabric::ofi {

int32_t Port::sever(int64_t token, Peer& peer) {
  return peer.segment != nullptr ? sever_segment(token, peer) : sever_connection(token, peer);
}

int32_t Port::sever_segment(int64_t, Peer& peer) {
  peers_->disconnect(peer);
  return kDone;
}

int32_t Port::sever_connection(int64_t, Peer& peer) {
  peers_->disconnect(peer);
  return kDone;
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int32_t jf_ofi_sever(int64_t port, int64_t token, int64_t peer) {
  return from_handle<Port>(port)->sever(token, *from_handle<Peer>(peer));
}
