// Over tcp, both sides close while one cannot write. Run it under valgrind: it crashes only at
// times.
#include "ucx_pair.h"

int main(void) {
  setenv("UCX_RNDV_THRESH", "inf", 1);
  open_pair("tcp");
  ucp_tag_send_nbx(to_other[0], source, sizeof(source), 1, &plain);
  ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_EP_CLOSE_FLAG_FORCE};
  ucp_ep_close_nbx(to_other[0], &force);
  progress(0, 1);
  ucp_ep_close_nbx(to_other[1], &force);
  progress(0, 1);
  return verdict(0, "");
}
