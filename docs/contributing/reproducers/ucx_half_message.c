// A receive has matched the first part of an eager message when the sender goes.
#include "ucx_pair.h"

int main(void) {
  setenv("UCX_RNDV_THRESH", "inf", 1);
  open_pair("tcp");
  void* receive = ucp_tag_recv_nbx(worker[1], target, sizeof(target), 1, UINT64_MAX, &plain);
  ucp_tag_send_nbx(to_other[0], source, sizeof(source), 1, &plain);
  ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_EP_CLOSE_FLAG_FORCE};
  ucp_ep_close_nbx(to_other[0], &force);
  progress(0, 1);
  ucp_ep_close_nbx(to_other[1], &force);
  ucp_request_cancel(worker[1], receive);
  progress(1, 1);
  return verdict(status_of(receive) == UCS_INPROGRESS, "the receive never ends");
}
