#include "second_answers.h"

#include <uct/api/uct.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "jfabric/got.h"

// Weak, because it is no part of UCX's stable interface.
extern "C" [[gnu::weak]] void ucp_ep_match_remove_ep(ucp_worker_h worker, ucp_ep_h endpoint);

namespace jfabric::ucx {
namespace {

constexpr uint8_t kHandshakeId = 1;
constexpr uint8_t kCall = 1;
constexpr uint8_t kAnswer = 2;

struct [[gnu::packed]] Message {
  uint8_t type;
  uint8_t error_mode;
  uint16_t number;
  uint64_t sender;
};

// For each of our endpoints whose peer has called, the id of the endpoint that did.
struct Callers {
  std::mutex mutex;
  std::unordered_map<ucp_ep_h, uint64_t> ids;
};

// Never destroyed: threads go on running while the process exits.
Callers& callers() {
  static auto* all = new Callers;
  return *all;
}

std::atomic<uct_am_callback_t> ucx_handler = nullptr;
thread_local Message* being_read = nullptr;

ucs_status_t read_handshake(void* worker, void* data, size_t length, unsigned flags) {
  being_read = length >= sizeof(Message) ? static_cast<Message*>(data) : nullptr;
  ucs_status_t status = ucx_handler.load()(worker, data, length, flags);
  being_read = nullptr;
  return status;
}

// Every worker starts with the same handler, and gets a stub as it closes.
ucs_status_t set_handler(uct_iface_h interface, uint8_t id, uct_am_callback_t handler, void* worker,
                         uint32_t flags) {
  uct_am_callback_t known = nullptr;
  bool wraps = id == kHandshakeId &&
               (ucx_handler.compare_exchange_strong(known, handler) || known == handler);
  return uct_iface_set_am_handler(interface, id, wraps ? read_handshake : handler, worker, flags);
}

// UCX calls this for an answer's endpoint, just before it looks at who has sent that.
void stop_expecting(ucp_worker_h worker, ucp_ep_h endpoint) {
  if (being_read != nullptr && being_read->type == kAnswer) {
    std::lock_guard lock(callers().mutex);
    auto caller = callers().ids.find(endpoint);
    if (caller != callers().ids.end()) being_read->sender = caller->second;
  }
  ucp_ep_match_remove_ep(worker, endpoint);
}

}  // namespace

void note_found(ucp_ep_h endpoint) {
  if (being_read == nullptr || being_read->type != kCall) return;
  std::lock_guard lock(callers().mutex);
  callers().ids[endpoint] = being_read->sender;
}

void note_destroyed(ucp_ep_h endpoint) {
  std::lock_guard lock(callers().mutex);
  callers().ids.erase(endpoint);
}

bool repair_second_answers() {
  auto* ucp = ucp_worker_destroy;
  return redirect(ucp, "ucp_ep_match_remove_ep", stop_expecting) &&
         redirect(ucp, "uct_iface_set_am_handler", set_handler);
}

}  // namespace jfabric::ucx
