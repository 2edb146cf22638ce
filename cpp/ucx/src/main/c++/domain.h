#pragma once

#include <ucp/api/ucp.h>

#include "cuda_context.h"

namespace jfabric::ucx {

struct Domain {
  ucp_context_h context;
  size_t request_size;
  bool is_tcp;
  // The most bytes that one message of tcp carries, or 0 for as many as its buffers hold.
  size_t max_fragment;
  const CudaContext* cuda;
  // Whether the word below a request from UCX's pool is known to name that pool.
  bool knows_requests;
};

struct Memory {
  ucp_context_h context;
  ucp_mem_h handle;
  ucs_memory_type_t type;
  // What it adds to the op_attr_mask of each operation.
  uint32_t attributes;
};

}  // namespace jfabric::ucx
