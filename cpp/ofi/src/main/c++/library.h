// How handles, text and failures cross to Java, and how providers are found.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace jfabric::ofi {

template <typename T>
T* from_handle(int64_t handle) {
  return reinterpret_cast<T*>(static_cast<intptr_t>(handle));
}

inline int64_t to_handle(const void* pointer) { return reinterpret_cast<intptr_t>(pointer); }

// Copies what fits, and gives the whole length.
int32_t fill(std::string_view text, int8_t* out, int32_t capacity);

// Gives `result` back. If it is an error, jf_ofi_failed_call now names `call`.
int check(const char* call, int result);

// The error for a provider whose objects are not built as a workaround expects.
inline int unknown_layout() { return check("the check of the provider's layout", -FI_ENOSYS); }

struct FreeInfo {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

// Lists a provider's reliable, unconnected endpoints that have the JF_OFI_CAN_ bits.
int query(const char* provider, int32_t abilities, Info& entries);

// The IP address that an entry binds; empty if it has none.
std::string ip_of(const fi_info& entry);

template <typename Fid>
void close_fid(Fid*& object) {
  if (object != nullptr) {
    fi_close(&object->fid);
    object = nullptr;
  }
}

}  // namespace jfabric::ofi
