// Endpoints: making, failing and closing them.
#include <cstdio>
#include <cstdlib>

#include "log_capture.h"
#include "port.h"

namespace jfabric::ucx {
namespace {

void on_handshake(void* request, ucs_status_t, void* context) {
  Peer* peer = static_cast<Peer*>(context);
  peer->in_wireup = false;
  peer->flushes--;
  peer->port->release(peer);
  ucp_request_free(request);
}

// UCX does not tell when the handshake is over, but a flush ends no sooner.
void watch_handshake(Peer* peer) {
  ucp_request_param_t param{};
  param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  param.cb.send = on_handshake;
  param.user_data = peer;
  if (UCS_PTR_IS_PTR(ucp_ep_flush_nbx(peer->endpoint, &param))) {
    peer->in_wireup = true;
    peer->handshake_deadline = std::chrono::steady_clock::now() + peer->port->handshake_time;
    peer->flushes++;
    peer->operations++;
  }
}

void on_failed(void* context, ucp_ep_h endpoint, ucs_status_t status) {
  Port& port = *static_cast<Port*>(context);
  auto found = port.peers.find(endpoint);
  if (found == port.peers.end()) return;
  found->second->in_wireup = false;
  port.unexpected.endpoint_ended();
  port.fail(found->second, status);
}

void delete_peer(ucp_worker_h, void* peer) { delete static_cast<Peer*>(peer); }

}  // namespace

void Port::fail(Peer* peer, ucs_status_t status) {
  if (peer->status != UCS_OK) return;
  // In a peer's status, "cancelled" stands for a disconnect by this side.
  peer->status = status == UCS_ERR_CANCELED ? UCS_ERR_CONNECTION_RESET : status;
  push({RecordKind::peer_failed, error_status(ErrorKind::peer_lost, -status), handle_of(peer), 0, 0,
        0, 0});
}

void Port::fail_all(ucs_status_t status) {
  for (auto& [endpoint, peer] : peers) {
    if (peer->ours) fail(peer, status);
  }
}

Peer* Port::look_up_peer(ucp_ep_h endpoint) {
  Peer*& peer = peers[endpoint];
  if (peer == nullptr) peer = new Peer{this, endpoint};
  return latest_peer = peer;
}

int64_t Port::connect(ucp_ep_params_t& params) {
  LogCapture log;
  params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLER;
  params.err_handler = {on_failed, this};
  // An accepted endpoint takes its client's mode, and UCX refuses any other.
  if ((params.field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST) == 0) {
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
  }
  ucp_ep_h endpoint;
  thread_state().may_reuse_number = true;
  ucs_status_t status = ucp_ep_create(worker, &params, &endpoint);
  thread_state().may_reuse_number = false;
  if (status != UCS_OK) return status;
  Peer* peer = peer_of(endpoint);
  peer->ours = true;
  peer->by_socket = (params.field_mask & UCP_EP_PARAM_FIELD_REMOTE_ADDRESS) == 0;
  watch_handshake(peer);
  return handle_of(peer);
}

void Port::disconnect(Peer* peer) {
  if (peer->status == UCS_OK) peer->status = UCS_ERR_CANCELED;
  peer->ours = false;
  completions.disown_messages(handle_of(peer));
  lingering.push_back(peer);
  close_lingering(false);
  if (unexpected.has_news()) unexpected.review();
}

bool Port::progress_and_close_lingering() {
  uint64_t before = thread_state().steps_put_off;
  bool progressed = progress();
  close_lingering(thread_state().steps_put_off == before);
  return progressed;
}

void Port::close_lingering(bool steps_are_taken) {
  auto now = std::chrono::steady_clock::now();
  auto closed = [&](Peer* peer) {
    if (peer->in_wireup && now < peer->handshake_deadline) return false;
    if (peer->flushes > 0 && !steps_are_taken) return false;
    close_endpoint(peer);
    return true;
  };
  lingering.erase(std::remove_if(lingering.begin(), lingering.end(), closed), lingering.end());
}

void Port::close_endpoint(Peer* peer) {
  LogCapture log;
  Scope scope(this);
  if (peer->sever_token) severed.before_close(peer);
  ucp_ep_h endpoint = std::exchange(peer->endpoint, nullptr);
  peers.erase(endpoint);
  latest_peer = nullptr;
  // The close may complete its last operation.
  peer->operations++;
  ucp_request_param_t param{};
  param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  param.flags = UCP_EP_CLOSE_FLAG_FORCE;
  ucs_status_ptr_t result = ucp_ep_close_nbx(endpoint, &param);
  if (result == UCS_STATUS_PTR(UCS_ERR_INVALID_PARAM)) {
    // For a client that came without error handling, UCX has only the close that waits for it.
    param.flags = 0;
    result = ucp_ep_close_nbx(endpoint, &param);
  }
  severed.after_close();
  unexpected.endpoint_ended();
  forget_finished_closes();
  if (UCS_PTR_IS_PTR(result)) closes.push_back(result);
  release(peer);
}

void Port::forget(ucp_ep_h destroyed) {
  severed.destroyed(destroyed);
  unexpected.endpoint_ended();
  // One that UCX made for a sender, and that nobody asked for.
  auto found = peers.find(destroyed);
  if (found == peers.end()) return;
  Peer* peer = found->second;
  peers.erase(found);
  latest_peer = nullptr;
  peer->endpoint = nullptr;
  if (peer->operations == 0) retire(peer);
}

void Port::forget_finished_closes() {
  auto finished = [](void* close) {
    if (ucp_request_check_status(close) == UCS_INPROGRESS) return false;
    ucp_request_free(close);
    return true;
  };
  closes.erase(std::remove_if(closes.begin(), closes.end(), finished), closes.end());
}

void Port::retire(Peer* peer) { deferred.add(pushed, delete_peer, peer); }

}  // namespace jfabric::ucx

using namespace jfabric::ucx;

int64_t jf_ucx_connect(int64_t port, const int8_t* address) {
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
  params.address = reinterpret_cast<const ucp_address_t*>(address);
  return pointer<Port>(port)->connect(params);
}

int32_t jf_ucx_describe_peer(int64_t handle, int8_t* out, int32_t capacity) {
  const Peer* peer = pointer<Peer>(handle);
  // UCX follows the lanes without checking that they exist yet, or still.
  if (peer->status != UCS_OK || (peer->by_socket && peer->in_wireup)) return 0;
  jfabric::CLocale locale;
  char* text = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  if (stream == nullptr) return UCS_ERR_NO_MEMORY;
  ucp_ep_print_info(peer->endpoint, stream);
  std::fclose(stream);
  int32_t length = copy_out({text, size}, out, capacity);
  std::free(text);
  return length;
}

void jf_ucx_disconnect(int64_t port, int64_t peer) {
  pointer<Port>(port)->disconnect(pointer<Peer>(peer));
}
