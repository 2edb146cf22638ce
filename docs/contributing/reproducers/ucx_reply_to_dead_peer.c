// Over tcp, the target of a get replies to an initiator that has gone.
#include "ucx_pair.h"

int main(void) {
  open_pair("tcp");
  ucp_rkey_h key = key_to_target(1 << 20);
  ucp_get_nbx(to_other[0], source, 8, (uintptr_t)target, key, &plain);
  progress(0, 1);
  ucp_get_nbx(to_other[0], source, 1 << 20, (uintptr_t)target, key, &plain);
  ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_EP_CLOSE_FLAG_FORCE};
  ucp_ep_close_nbx(to_other[0], &force);
  progress(0, 0);
  ucp_worker_destroy(worker[0]);  // As if its process had died.
  progress(1, 1);
  return verdict(0, "");
}
