// In UCX 1.22, the protocols for atomic operations cannot end a request whose connection breaks.
// With error handling UCX therefore refuses every atomic operation, and without it, aborts on such
// a request.
#include "protocols.h"

#include <dlfcn.h>
#include <link.h>
#include <ucp/api/ucp.h>

#include <algorithm>

#include "jfabric/got.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
using Abort = void (*)(void* request, ucs_status_t status);
[[gnu::weak]] extern Abort* ucp_protocols[];
[[gnu::weak]] unsigned ucp_protocols_count();
[[gnu::weak]] void ucp_proto_abort_fatal_not_implemented(void* request, ucs_status_t status);
[[gnu::weak]] void ucp_proto_request_bcopy_id_abort(void* request, ucs_status_t status);
[[gnu::weak]] int ucp_proto_common_init_check_err_handling(const void* protocol);
}

namespace jfabric::ucx {
namespace {

int handles_errors(const void* protocol) {
  return submitting_atomic || ucp_proto_common_init_check_err_handling(protocol);
}

// The layout of a protocol differs between versions, so this searches its words for the stub.
bool replace_fatal_stub(Abort* protocol) {
  Dl_info place;
  void* symbol = nullptr;
  if (dladdr1(protocol, &place, &symbol, RTLD_DL_SYMENT) == 0 || place.dli_saddr != protocol) {
    return false;
  }
  Abort* end = protocol + static_cast<const ElfW(Sym)*>(symbol)->st_size / sizeof(Abort);
  Abort* stub = std::find(protocol, end, ucp_proto_abort_fatal_not_implemented);
  // What the emulated get uses: it withdraws the request's id, and completes the request.
  if (stub != end) *stub = ucp_proto_request_bcopy_id_abort;
  return true;
}

}  // namespace

bool install_protocol_workarounds() {
  if (ucp_protocols_count == nullptr || ucp_proto_abort_fatal_not_implemented == nullptr ||
      ucp_proto_request_bcopy_id_abort == nullptr) {
    return false;
  }
  return std::all_of(ucp_protocols, ucp_protocols + ucp_protocols_count(), replace_fatal_stub) &&
         redirect(ucp_worker_destroy, "ucp_proto_common_init_check_err_handling", handles_errors);
}

}  // namespace jfabric::ucx
