// In UCX 1.22, the protocols for atomic operations cannot end a request whose connection breaks.
// With error handling UCX therefore refuses every atomic operation, and without it, aborts on such
// a request.

#include <dlfcn.h>
#include <link.h>
#include <ucp/api/ucp.h>

#include <algorithm>

#include "thread_state.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] extern void** ucp_protocols[];
[[gnu::weak]] unsigned ucp_protocols_count();
[[gnu::weak]] void ucp_proto_abort_fatal_not_implemented(void* request, ucs_status_t status);
[[gnu::weak]] void ucp_proto_request_bcopy_id_abort(void* request, ucs_status_t status);
[[gnu::weak]] int ucp_proto_common_init_check_err_handling(const void* protocol);
}

namespace jfabric::ucx {
namespace {

int handles_errors(const void* protocol) {
  return thread_state().submitting_atomic || ucp_proto_common_init_check_err_handling(protocol);
}

// A protocol starts with its name. The rest differs between versions, so this searches its words.
void replace_fatal_stub(RedirectionGroup& group, void** protocol) {
  if (std::strncmp(static_cast<const char*>(*protocol), "amo", 3) != 0) return;
  Dl_info place;
  void* symbol = nullptr;
  bool sized =
      dladdr1(protocol, &place, &symbol, RTLD_DL_SYMENT) != 0 && place.dli_saddr == protocol;
  group.require(sized, "the symbols of its protocols");
  if (!sized) return;
  void** end = protocol + static_cast<const ElfW(Sym)*>(symbol)->st_size / sizeof(void*);
  void** stub =
      std::find(protocol, end, reinterpret_cast<void*>(ucp_proto_abort_fatal_not_implemented));
  // What the emulated get uses: it withdraws the request's id, and completes the request.
  if (stub != end) group.replace(stub, reinterpret_cast<void*>(ucp_proto_request_bcopy_id_abort));
}

}  // namespace

void plan_atomics(RedirectionGroup& group) {
  bool known = ucp_protocols_count != nullptr && ucp_proto_abort_fatal_not_implemented != nullptr &&
               ucp_proto_request_bcopy_id_abort != nullptr;
  group.require(known, "the functions that end a request of the new protocols");
  for (unsigned i = 0; known && i < ucp_protocols_count(); i++) {
    replace_fatal_stub(group, ucp_protocols[i]);
  }
  group.add(ucp_worker_destroy, "ucp_proto_common_init_check_err_handling", handles_errors);
}

}  // namespace jfabric::ucx
