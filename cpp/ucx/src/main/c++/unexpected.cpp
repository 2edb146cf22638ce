#include "unexpected.h"

#include <ucs/datastruct/list.h>
#include <uct/api/uct.h>

#include <vector>

#include "port.h"
#include "thread_state.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
using Handler = ucs_status_t(void* worker, void* message, size_t length, unsigned flags);
[[gnu::weak]] Handler ucp_eager_only_handler, ucp_eager_sync_only_handler, ucp_eager_first_handler,
    ucp_eager_sync_first_handler, ucp_eager_middle_handler, ucp_tag_rndv_process_rts;
[[gnu::weak]] ucs_status_t ucp_request_recv_msg_truncated(void* request, size_t length,
                                                          size_t offset);
}

namespace jfabric::ucx {
namespace {

// UCP's messages, and its entry for one that nobody has received, in 1.13 to 1.22.
struct [[gnu::packed]] First {
  uint64_t tag;
  uint64_t total;
  uint64_t message;
};

struct [[gnu::packed]] MatchedFirst {
  First first;
  uint64_t endpoint_id;
  uint64_t request_id;
};

struct [[gnu::packed]] Middle {
  uint64_t message;
  uint64_t offset;
};

struct [[gnu::packed]] Rendezvous {
  uint64_t tag;
  uint64_t endpoint_id;
};

struct Entry {
  static constexpr uint16_t kEager = 1 << 1;
  static constexpr uint16_t kWhole = 1 << 2;
  static constexpr uint16_t kOffloaded = 1 << 4;
  static constexpr uint16_t kRendezvous = 1 << 6;

  ucs_list_link_t same_tag;
  ucs_list_link_t all;
  uint32_t length;
  uint32_t header_length;
  uint16_t flags;

  static Entry* of(ucs_list_link_t* link) { return reinterpret_cast<Entry*>(link - 1); }

  bool is_first_fragment() const { return (flags & (kEager | kWhole | kOffloaded)) == kEager; }
};

// No buffer reaches so far, so a fragment with this offset writes nothing and fails its receive.
constexpr uint64_t kNowhere = uint64_t{1} << 62;

// UCX 1.13 to 1.22 would keep the transport's whole buffer, 8 KiB, for a message of any size. Told
// that they may not, they copy one that no receive waits for.
unsigned to_be_copied(unsigned flags) { return flags & ~UCT_CB_PARAM_FLAG_DESC; }

template <Handler* Real>
ucs_status_t on_whole(void* worker, void* data, size_t length, unsigned flags) {
  return Real(worker, data, length, to_be_copied(flags));
}

template <typename Header, Handler* Real>
ucs_status_t on_first(void* worker, void* data, size_t length, unsigned flags) {
  const auto* first = static_cast<const First*>(data);
  if (Port* port = thread_state().port) {
    port->unexpected.admits_fragment(first->message, length - sizeof(Header), first->total);
  }
  return Real(worker, data, length, flags);
}

ucs_status_t on_middle(void* worker, void* data, size_t length, unsigned flags) {
  Port* port = thread_state().port;
  bool admitted =
      port == nullptr || port->unexpected.admits_fragment(static_cast<const Middle*>(data)->message,
                                                          length - sizeof(Middle), 0);
  return admitted ? ucp_eager_middle_handler(worker, data, length, flags) : UCS_OK;
}

ucs_status_t on_rendezvous(void* worker, void* data, size_t length, unsigned flags) {
  Port* port = thread_state().port;
  bool admitted = port == nullptr || port->unexpected.admits_rendezvous(
                                         static_cast<const Rendezvous*>(data)->endpoint_id);
  return admitted ? ucp_tag_rndv_process_rts(worker, data, length, to_be_copied(flags)) : UCS_OK;
}

ucs_status_t on_overflow(void* request, size_t length, size_t offset) {
  ucs_status_t status = ucp_request_recv_msg_truncated(request, length, offset);
  return offset == kNowhere ? UCS_ERR_CONNECTION_RESET : status;
}

// Receives a queued message into nothing. `request` must last until that has completed.
void discard(ucp_worker_h worker, Entry* entry, std::vector<char>& request) {
  ucs_list_del(&entry->same_tag);
  ucs_list_del(&entry->all);
  std::fill(request.begin(), request.end(), 0);
  ucp_request_param_t param{};
  param.op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
  param.request = request.data() + request.size();
  param.memory_type = UCS_MEMORY_TYPE_HOST;
  ucp_tag_msg_recv_nbx(worker, nullptr, 0, reinterpret_cast<ucp_tag_message_h>(entry), &param);
}

}  // namespace

void plan_messages(RedirectionGroup& group) {
  auto* ucp = ucp_worker_destroy;
  group.require(Port::can_look_up_endpoints(), "ucp_am_handler_reply");
  group.add(ucp, "ucp_eager_only_handler", on_whole<ucp_eager_only_handler>);
  group.add(ucp, "ucp_eager_sync_only_handler", on_whole<ucp_eager_sync_only_handler>);
  group.add(ucp, "ucp_tag_rndv_process_rts", on_rendezvous);
  group.add(ucp, "ucp_request_recv_msg_truncated", on_overflow);
  group.add(ucp, "ucp_eager_middle_handler", on_middle);
  group.add(ucp, "ucp_eager_first_handler", on_first<First, ucp_eager_first_handler>);
  group.add(ucp, "ucp_eager_sync_first_handler",
            on_first<MatchedFirst, ucp_eager_sync_first_handler>);
}

void UnexpectedMessages::socket_closed(int socket) {
  for (auto& [message, part] : partial_) {
    if (part.socket == socket) part.orphaned = news_ = true;
  }
}

void UnexpectedMessages::endpoint_ended() {
  news_ |= may_hold_rendezvous_;
  last_end_ = Clock::now();
}

bool UnexpectedMessages::admits_fragment(uint64_t message, size_t length, size_t total) {
  auto found = partial_.find(message);
  if (found == partial_.end()) {
    if (total == 0 && std::count(given_up_.begin(), given_up_.end(), message) > 0) return false;
    found = partial_.emplace(message, Partial{}).first;
  }
  Partial& part = found->second;
  part.total = std::max(part.total, total);
  part.arrived += length;
  part.socket = socket_;
  if (socket_ < 0) part.heard = Clock::now();
  if (part.arrived == part.total) partial_.erase(found);
  return true;
}

bool UnexpectedMessages::admits_rendezvous(uint64_t endpoint_id) {
  if (!port_.is_open_endpoint(endpoint_id)) return false;
  may_hold_rendezvous_ = true;
  return true;
}

void UnexpectedMessages::review() {
  if (news_) {
    news_ = false;
    drop_queued();
    std::vector<uint64_t> matched;
    for (auto& [message, part] : partial_) {
      if (part.orphaned) matched.push_back(message);
    }
    for (uint64_t message : matched) fail(message);
  }
  if (socket_ < 0) fail_stalled();
}

void UnexpectedMessages::drop_queued() {
  may_hold_rendezvous_ = false;
  ucp_tag_recv_info_t oldest;
  auto* entry = reinterpret_cast<Entry*>(ucp_tag_probe_nb(port_.worker, 0, 0, 0, &oldest));
  if (entry == nullptr) return;
  // A build with debug data has a name between the entry and the message, which starts with its
  // tag.
  uint64_t after_entry;
  std::memcpy(&after_entry, entry + 1, sizeof(after_entry));
  size_t offset = sizeof(Entry) + (after_entry == oldest.sender_tag ? 0 : sizeof(char*));
  std::vector<char> request(port_.request_size);
  ucs_list_link_t* end = entry->all.prev;
  for (ucs_list_link_t* link = &entry->all; link != end;) {
    entry = Entry::of(link);
    link = link->next;
    const void* header = reinterpret_cast<char*>(entry) + offset;
    if ((entry->flags & Entry::kRendezvous) != 0) {
      uint64_t sender = static_cast<const Rendezvous*>(header)->endpoint_id;
      if (!admits_rendezvous(sender)) discard(port_.worker, entry, request);
    } else if (entry->is_first_fragment()) {
      uint64_t message = static_cast<const First*>(header)->message;
      auto found = partial_.find(message);
      if (found != partial_.end() && found->second.orphaned) {
        discard(port_.worker, entry, request);
        fail(message);
      }
    }
  }
}

// Makes up the missing fragments, which is the only way to end a receive that has matched.
void UnexpectedMessages::fail(uint64_t message) {
  constexpr size_t kFragment = 4096;
  Partial part = partial_.extract(message).mapped();
  struct {
    Middle header;
    char bytes[kFragment];
  } fragment{{message, kNowhere}, {}};
  while (part.arrived < part.total) {
    size_t length = std::min(kFragment, part.total - part.arrived);
    part.arrived += length;
    ucp_eager_middle_handler(port_.worker, &fragment, sizeof(Middle) + length, 0);
  }
}

// Without sockets, only programs other than jfabric send fragments (see Quirks.java). One whose
// message stalls around the end of an endpoint may be innocent, so that fails and is not dropped.
void UnexpectedMessages::fail_stalled() {
  constexpr size_t kRemembered = 1024;
  auto now = Clock::now();
  auto patience = port_.liveness_time;
  for (auto next = partial_.begin(); next != partial_.end();) {
    auto [message, part] = *next++;
    if (now - part.heard < patience || last_end_ < part.heard - patience) continue;
    fail(message);
    if (given_up_.size() == kRemembered) given_up_.pop_front();
    given_up_.push_back(message);
  }
}

}  // namespace jfabric::ucx
