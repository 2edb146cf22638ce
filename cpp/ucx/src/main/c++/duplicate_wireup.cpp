#include "duplicate_wireup.h"

#include <uct/api/uct.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "workarounds.h"

// Weak, because it is no part of UCX's stable interface.
extern "C" [[gnu::weak]] void ucp_ep_match_remove_ep(ucp_worker_h worker, ucp_ep_h endpoint);

namespace jfabric::ucx {
namespace {

constexpr uint8_t kWireupId = 1;
constexpr uint8_t kRequest = 1;
constexpr uint8_t kReply = 2;

struct [[gnu::packed]] Message {
  uint8_t type;
  uint8_t error_mode;
  uint16_t number;
  uint64_t sender;
};

// For each of our endpoints whose peer has sent a request, the id of the endpoint that did.
struct Requesters {
  std::mutex mutex;
  std::unordered_map<ucp_ep_h, uint64_t> ids;
};

// Never destroyed: threads go on running while the process exits.
Requesters& requesters() {
  static auto* all = new Requesters;
  return *all;
}

std::atomic<uct_am_callback_t> ucx_handler = nullptr;
thread_local Message* being_read = nullptr;

ucs_status_t read_wireup(void* worker, void* data, size_t length, unsigned flags) {
  being_read = length >= sizeof(Message) ? static_cast<Message*>(data) : nullptr;
  ucs_status_t status = ucx_handler.load()(worker, data, length, flags);
  being_read = nullptr;
  return status;
}

// Every worker starts with the same handler, and gets a stub as it closes.
ucs_status_t set_handler(uct_iface_h interface, uint8_t id, uct_am_callback_t handler, void* worker,
                         uint32_t flags) {
  uct_am_callback_t known = nullptr;
  bool wraps =
      id == kWireupId && (ucx_handler.compare_exchange_strong(known, handler) || known == handler);
  return uct_iface_set_am_handler(interface, id, wraps ? read_wireup : handler, worker, flags);
}

// UCX calls this for a reply's endpoint, just before it looks at who has sent that.
void stop_expecting(ucp_worker_h worker, ucp_ep_h endpoint) {
  if (being_read != nullptr && being_read->type == kReply) {
    std::lock_guard lock(requesters().mutex);
    auto requester = requesters().ids.find(endpoint);
    if (requester != requesters().ids.end()) being_read->sender = requester->second;
  }
  ucp_ep_match_remove_ep(worker, endpoint);
}

}  // namespace

void note_found(ucp_ep_h endpoint) {
  if (being_read == nullptr || being_read->type != kRequest) return;
  std::lock_guard lock(requesters().mutex);
  requesters().ids[endpoint] = being_read->sender;
}

void note_destroyed(ucp_ep_h endpoint) {
  std::lock_guard lock(requesters().mutex);
  requesters().ids.erase(endpoint);
}

void plan_duplicate_wireup(RedirectionGroup& group) {
  group.add(ucp_worker_destroy, "ucp_ep_match_remove_ep", stop_expecting);
  group.add(ucp_worker_destroy, "uct_iface_set_am_handler", set_handler);
}

}  // namespace jfabric::ucx
