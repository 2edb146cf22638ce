// UCX's own stream.
#include "port.h"

using namespace jfabric::ucx;

int32_t jf_ucx_send_stream(int64_t handle, int64_t token, int64_t to, int64_t address,
                           int64_t length, int64_t memory) {
  return submit_send(handle, token, to, memory, length, [=](ucp_ep_h endpoint, auto& param) {
    // Without a datatype, 1.22 takes a send with NO_IMM_CMPL for empty, and reports it done.
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    param.datatype = ucp_dt_make_contig(1);
    return length == 0 ? nullptr : ucp_stream_send_nbx(endpoint, pointer(address), length, &param);
  });
}

int32_t jf_ucx_receive_stream(int64_t handle, int64_t token, int64_t from, int64_t address,
                              int64_t length, int64_t memory, bool all) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(from);
  // UCX would queue the receive on the failed endpoint, for ever.
  if (!peer->is_ready()) return refusal(peer);
  ucp_request_param_t param;
  Slot* slot = port.begin(token, peer, param);
  param.cb.recv_stream = on_received;
  describe_memory(param, memory, length);
  param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  param.flags = all ? UCP_STREAM_RECV_FLAG_WAITALL : 0;
  size_t received = 0;
  ucs_status_ptr_t result = length == 0 ? nullptr
                                        : ucp_stream_recv_nbx(peer->endpoint, pointer(address),
                                                              length, &received, &param);
  if (result != nullptr) return port.submitted(slot, result);
  port.complete(slot, jfabric::kDone, received);
  return jfabric::kPending;
}
