// A lane is one transport's part of an endpoint.
#pragma once

#include <uct/api/uct.h>

#include <cstddef>

// The start of a ucs_class_t. Weak, because it is no part of UCX's stable interface.
extern "C" {
struct UcsClass {
  const char* name;
  size_t size;
};
[[gnu::weak]] extern UcsClass uct_base_ep_t_class;
}

namespace jfabric::ucx {

inline bool knows_lanes() { return &uct_base_ep_t_class != nullptr; }

// A transport's own fields follow the common ones, whose size depends on how UCX was built.
template <typename Fields>
Fields& fields_of(uct_ep_h lane) {
  return *reinterpret_cast<Fields*>(reinterpret_cast<char*>(lane) + uct_base_ep_t_class.size);
}

}  // namespace jfabric::ucx
