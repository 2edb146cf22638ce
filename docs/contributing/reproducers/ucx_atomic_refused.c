// An atomic operation and a get on an endpoint with error handling. Try UCX_PROTO_ENABLE=n too.
#include "ucx_pair.h"

int main(void) {
  open_pair("tcp");
  ucp_rkey_h key = key_to_target(8);
  uint64_t one = 1, old;
  ucp_request_param_t fetch = {
      .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
      .datatype = ucp_dt_make_contig(8),
      .reply_buffer = &old};
  void* add =
      ucp_atomic_op_nbx(to_other[0], UCP_ATOMIC_OP_ADD, &one, 1, (uintptr_t)target, key, &fetch);
  void* get = ucp_get_nbx(to_other[0], source, 8, (uintptr_t)target, key, &plain);
  progress(0, 1);
  if (status_of(add) != UCS_OK) return verdict(1, "the atomic operation is refused");
  return verdict(status_of(get) != UCS_OK, "the get is refused");
}
