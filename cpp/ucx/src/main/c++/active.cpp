// Active messages.
#include "port.h"

// Weak, because it is no part of UCX's stable interface.
extern "C" [[gnu::weak]] ucs_status_t ucp_am_handler_reply(void* worker, void* message,
                                                           size_t length, unsigned flags);

namespace jfabric::ucx {
namespace {

constexpr int32_t kLookUpId = JF_UCX_MAX_ACTIVE_ID + 1;
constexpr int32_t kHighestWireId = 0xffff;

ucs_status_t on_message(void* context, const void* header, size_t header_length, void* data,
                        size_t length, const ucp_am_recv_param_t* param) {
  auto [port, id] = *static_cast<const ActiveId*>(context);
  bool named = (param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) != 0;
  Peer* sender = named ? port->peer_of(param->reply_ep) : nullptr;
  if (named && sender->status != UCS_OK && !sender->ours) return UCS_OK;
  bool rendezvous = (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
  bool keep = rendezvous || (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA) != 0;
  // The header never outlives this callback.
  size_t header_room = DeferredReleases::aligned(header_length);
  char* header_copy = port->deferred.reserve(port->pushed, header_room + (keep ? 0 : length));
  if (header_copy == nullptr) return rendezvous ? UCS_ERR_NO_MEMORY : UCS_OK;
  if (header_length > 0) std::memcpy(header_copy, header, header_length);
  if (!keep) {
    if (length > 0) std::memcpy(header_copy + header_room, data, length);
    data = header_copy + header_room;
  } else if (!rendezvous) {
    port->deferred.add(port->pushed + 1, ucp_am_data_release, data);
  }

  port->push({rendezvous ? RecordKind::active_rendezvous : RecordKind::active_inline, id,
              named ? handle_of(sender) : kNoPeer, static_cast<int64_t>(length), handle_of(data),
              handle_of(header_copy), static_cast<int64_t>(header_length)});
  return keep ? UCS_INPROGRESS : UCS_OK;
}

ucs_status_t drop_message(void* port, const void*, size_t, void*, size_t,
                          const ucp_am_recv_param_t*) {
  static_cast<Port*>(port)->looked_up = true;
  return UCS_OK;
}

}  // namespace

ucs_status_t Port::expect_active_messages(bool guard_other_ids) {
  active_ids = std::make_unique<ActiveId[]>(JF_UCX_MAX_ACTIVE_ID + 1);
  ucp_am_handler_param_t param{};
  param.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                     UCP_AM_HANDLER_PARAM_FIELD_ARG;
  // From the top, so that UCX sizes its table once.
  for (int32_t id = guard_other_ids ? kHighestWireId : kLookUpId; id >= 0; id--) {
    param.id = id;
    param.cb = drop_message;
    param.arg = this;
    if (id <= JF_UCX_MAX_ACTIVE_ID) {
      active_ids[id] = {this, id};
      param.cb = on_message;
      param.arg = &active_ids[id];
    }
    ucs_status_t status = ucp_worker_set_am_recv_handler(worker, &param);
    if (status != UCS_OK) return status;
  }
  return UCS_OK;
}

bool Port::can_look_up_endpoints() { return ucp_am_handler_reply != nullptr; }

// UCX has no call for this, but delivers an active message only if its sender's endpoint is open.
bool Port::is_open_endpoint(uint64_t id) {
  struct {
    uint16_t id;
    uint16_t flags;
    uint32_t header_length;
    uint64_t endpoint_id;
  } empty{kLookUpId, 0, 0, id};
  looked_up = false;
  ucp_am_handler_reply(worker, &empty, sizeof(empty), 0);
  return looked_up;
}

}  // namespace jfabric::ucx

using namespace jfabric::ucx;

int32_t jf_ucx_send_active(int64_t handle, int64_t token, int64_t to, int32_t id, int64_t header,
                           int32_t header_length, int64_t address, int64_t length, int64_t memory,
                           bool rendezvous) {
  return submit_send(handle, token, to, memory, length, [=](ucp_ep_h endpoint, auto& param) {
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param.flags =
        UCP_AM_SEND_FLAG_REPLY | (rendezvous ? UCP_AM_SEND_FLAG_RNDV : UCP_AM_SEND_FLAG_EAGER);
    return ucp_am_send_nbx(endpoint, id, pointer(header), header_length, pointer(address), length,
                           &param);
  });
}

int32_t jf_ucx_receive_active(int64_t handle, int64_t token, int64_t data, int64_t address,
                              int64_t length, int64_t memory) {
  Port& port = *pointer<Port>(handle);
  ucp_request_param_t param;
  Slot* slot = port.begin(token, nullptr, param);
  if (length == 0) {
    // Fetching nothing would leak the descriptor.
    ucp_am_data_release(port.worker, pointer(data));
    port.complete(slot, jfabric::kDone);
    return jfabric::kPending;
  }
  param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  param.cb.recv_am = on_received;
  describe_memory(param, memory, length);
  return port.submitted(
      slot, ucp_am_recv_data_nbx(port.worker, pointer(data), pointer(address), length, &param));
}

void jf_ucx_decline_active(int64_t port, int64_t data) {
  ucp_am_data_release(pointer<Port>(port)->worker, pointer(data));
}
