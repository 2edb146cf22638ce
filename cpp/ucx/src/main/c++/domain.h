#pragma once

#include <ucp/api/ucp.h>

namespace jfabric::ucx {

struct Domain {
  ucp_context_h context;
  size_t request_size;
  bool is_tcp;
};

struct Memory {
  ucp_context_h context;
  ucp_mem_h handle;
  ucs_memory_type_t type;
};

}  // namespace jfabric::ucx
