// Tagged messages.
#include "port.h"

using namespace jfabric::ucx;

namespace {

[[gnu::noinline]] void on_tagged(void* request, ucs_status_t status,
                                 const ucp_tag_recv_info_t* info, void* context) {
  Port& port = *static_cast<Port*>(context);
  bool arrived = status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED;
  port.complete(static_cast<Slot*>(request), translate(status, port.cancelling),
                arrived ? info->length : 0, arrived ? info->sender_tag : 0);
}

// The same for a receive into one buffer, whose slot holds nothing that must be released.
void on_contiguous(void* request, ucs_status_t status, const ucp_tag_recv_info_t* info,
                   void* context) {
  if (status != UCS_OK) return on_tagged(request, status, info, context);
  Slot* slot = static_cast<Slot*>(request);
  slot->stage = Stage::idle;
  static_cast<Port*>(context)->push({jfabric::RecordKind::completed, jfabric::kDone, slot->token,
                                     static_cast<int64_t>(info->length),
                                     static_cast<int64_t>(info->sender_tag), 0, 0});
}

Slot* begin_receive(Port& port, int64_t token, ucp_request_param_t& param) {
  Slot* slot = port.begin(token, nullptr, param);
  // Before 1.16, only the callback tells the length and the tag.
  param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  param.cb.recv = on_contiguous;
  return slot;
}

// UCX reads the list until the operation ends, so the slot owns it.
void describe_parts(Slot* slot, ucp_request_param_t& param, const int64_t* addresses,
                    const int64_t* lengths, int32_t count, int64_t memory) {
  slot->parts = new PartList(addresses, lengths, count);
  describe_memory(param, memory, 0);
  param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
  param.datatype = ucp_dt_make_iov();
}

template <auto Send>
int32_t send(int64_t handle, int64_t token, int64_t to, int64_t address, int64_t length,
             int64_t memory, int64_t tag) {
  return submit_send(handle, token, to, memory, length, [=](ucp_ep_h endpoint, auto& param) {
    return Send(endpoint, pointer(address), length, tag, &param);
  });
}

}  // namespace

int32_t jf_ucx_send_tagged(int64_t port, int64_t token, int64_t peer, int64_t address,
                           int64_t length, int64_t memory, int64_t tag) {
  return send<ucp_tag_send_nbx>(port, token, peer, address, length, memory, tag);
}

int32_t jf_ucx_send_matched(int64_t port, int64_t token, int64_t peer, int64_t address,
                            int64_t length, int64_t memory, int64_t tag) {
  return send<ucp_tag_send_sync_nbx>(port, token, peer, address, length, memory, tag);
}

int32_t jf_ucx_send_parts(int64_t handle, int64_t token, int64_t to, const int64_t* addresses,
                          const int64_t* lengths, int32_t count, int64_t memory, int64_t tag) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(to);
  if (!peer->is_ready()) return refusal(peer);
  ucp_request_param_t param;
  Slot* slot = port.begin(token, peer, param);
  param.cb.send = on_sent;
  describe_parts(slot, param, addresses, lengths, count, memory);
  const void* list = slot->parts->data();
  if (port.copied_list != 0 && param.memory_type == UCS_MEMORY_TYPE_HOST) {
    param.datatype = port.copied_list;
    list = slot->parts;
  }
  return port.submitted(slot, ucp_tag_send_nbx(peer->endpoint, list, count, tag, &param));
}

int32_t jf_ucx_receive_tagged(int64_t handle, int64_t token, int64_t address, int64_t length,
                              int64_t memory, int64_t tag, int64_t mask) {
  Port& port = *pointer<Port>(handle);
  ucp_request_param_t param;
  Slot* slot = begin_receive(port, token, param);
  describe_memory(param, memory, length);
  return port.submitted(slot,
                        ucp_tag_recv_nbx(port.worker, pointer(address), length, tag, mask, &param));
}

int32_t jf_ucx_receive_parts(int64_t handle, int64_t token, const int64_t* addresses,
                             const int64_t* lengths, int32_t count, int64_t memory, int64_t tag,
                             int64_t mask) {
  Port& port = *pointer<Port>(handle);
  ucp_request_param_t param;
  Slot* slot = begin_receive(port, token, param);
  param.cb.recv = on_tagged;
  describe_parts(slot, param, addresses, lengths, count, memory);
  return port.submitted(
      slot, ucp_tag_recv_nbx(port.worker, slot->parts->data(), count, tag, mask, &param));
}

int64_t jf_ucx_probe(int64_t handle, int64_t tag, int64_t mask) {
  Port& port = *pointer<Port>(handle);
  return handle_of(ucp_tag_probe_nb(port.worker, tag, mask, /*remove=*/1, &port.probed));
}

int64_t jf_ucx_probed_tag(int64_t port) { return pointer<Port>(port)->probed.sender_tag; }

int64_t jf_ucx_probed_length(int64_t port) { return pointer<Port>(port)->probed.length; }

int32_t jf_ucx_receive_probed(int64_t handle, int64_t token, int64_t message, int64_t address,
                              int64_t length, int64_t memory) {
  Port& port = *pointer<Port>(handle);
  ucp_request_param_t param;
  Slot* slot = begin_receive(port, token, param);
  describe_memory(param, memory, length);
  return port.submitted(slot, ucp_tag_msg_recv_nbx(port.worker, pointer(address), length,
                                                   pointer<ucp_recv_desc>(message), &param));
}

void jf_ucx_cancel(int64_t handle, int64_t token) {
  Port& port = *pointer<Port>(handle);
  Slot* slot = port.pending(token);
  if (slot == nullptr) return;
  // UCX calls back at once if this works, and ignores any request but an unmatched receive.
  port.cancelling = true;
  ucp_request_cancel(port.worker, slot);
  port.cancelling = false;
}
