// Opening, polling and closing a port.
#include "port.h"

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <thread>

#include "log_capture.h"
#include "workarounds.h"

using namespace jfabric::ucx;

namespace {

constexpr int32_t kBusy = -1;
constexpr int32_t kNoDescriptor = -2;
constexpr auto kQueueBlocked = static_cast<ucs_status_t>(-JF_UCX_QUEUE_BLOCKED);
constexpr size_t kCacheLine = 64;
constexpr auto kCloseTime = std::chrono::milliseconds(200);

constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

bool allocate_slots(Port& port, int32_t slots) {
  size_t below = round_up(sizeof(port.request_pool) + port.request_size, alignof(std::max_align_t));
  port.slot_stride = round_up(below + sizeof(Slot), kCacheLine);
  // Zeroed, and touched only as slots come into use.
  port.slot_memory = std::calloc(slots, port.slot_stride);
  if (port.slot_memory == nullptr) return false;
  port.first_slot = static_cast<char*>(port.slot_memory) + below;
  return true;
}

// After 1.13, ucp_request_query finds the worker through the word below a request, which only
// those from UCX's pool have. This gives a slot the same word.
bool make_queryable(Port& port, Slot* slot) {
  if (jf_ucx_library_version() < (1 << 16 | 14 << 8)) return true;
  constexpr size_t kWord = sizeof(port.request_pool);
  if (port.request_pool == nullptr) return false;
  std::memcpy(port.request_of(slot) - kWord, &port.request_pool, kWord);
  return true;
}

// Before anything can have arrived, so the receive takes no message.
void find_request_pool(Port& port) {
  ucp_request_param_t param{};
  void* pooled = ucp_tag_recv_nbx(port.worker, nullptr, 0, 0, 0, &param);
  if (!UCS_PTR_IS_PTR(pooled)) return;
  constexpr size_t kWord = sizeof(port.request_pool);
  std::memcpy(&port.request_pool, static_cast<char*>(pooled) - port.request_size - kWord, kWord);
  ucp_request_cancel(port.worker, pooled);
  ucp_request_free(pooled);
}

void destroy(Port* port) {
  if (port->worker != nullptr) {
    for (void* close : port->closes) ucp_request_free(close);
    for (Key* key : port->keys) {
      if (key->handle != nullptr) ucp_rkey_destroy(key->handle);
      key->handle = nullptr;
    }
    port->deferred.release_all(port->worker);
    if (port->shared_queue) port->shared_queue->close();
    ucp_worker_destroy(port->worker);
  }
  for (uint32_t index = 0; index < port->slots_used; index++) {
    Slot* slot = port->slot(index);
    if (slot->stage != Stage::idle) port->free_slot(slot);
  }
  port->severed.complete_all(*port);
  port->deferred.release_all(nullptr);
  for (Key* key : port->keys) delete key;
  for (auto& [endpoint, peer] : port->peers) delete peer;
  if (port->copied_list != 0) ucp_dt_destroy(port->copied_list);
  std::free(port->slot_memory);
  delete port;
}

bool is_busy(Port& port) {
  for (uint32_t index = 0; index < port.slots_used; index++) {
    if (port.slot(index)->stage == Stage::pending) return true;
  }
  port.forget_finished_closes();
  return !port.closes.empty();
}

void wind_down(Port& port) {
  for (uint32_t index = 0; index < port.slots_used; index++) {
    jf_ucx_cancel(handle_of(&port), port.slot(index)->token);
  }
  std::vector<Peer*> ours;
  for (auto& [endpoint, peer] : port.peers) {
    if (peer->ours) ours.push_back(peer);
  }
  for (Peer* peer : ours) port.disconnect(peer);
  auto deadline = std::chrono::steady_clock::now() + kCloseTime;
  do {
    bool idle = !port.progress_and_close_lingering();
    if (!is_busy(port)) break;
    if (idle) std::this_thread::sleep_for(std::chrono::microseconds(100));
  } while (std::chrono::steady_clock::now() < deadline);
}

}  // namespace

int64_t jf_ucx_port_open(int64_t handle, const char* name, int32_t slots, int32_t ip_port,
                         bool guard_active_ids, int64_t handshake_millis, int64_t liveness_millis) {
  LogCapture log;
  const Domain* domain = pointer<Domain>(handle);
  auto* port = new Port(slots);
  port->cuda = domain->cuda;
  port->bind_thread();
  port->is_tcp = domain->is_tcp;
  port->sees_endpoints_destroyed = is_installed("endpoints");
  port->handshake_time = std::chrono::milliseconds(handshake_millis);
  port->liveness_time = std::chrono::milliseconds(liveness_millis);
  port->request_size = domain->request_size;
  if (!allocate_slots(*port, slots)) {
    destroy(port);
    return UCS_ERR_NO_MEMORY;
  }
  ucp_worker_params_t params{};
  params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_NAME |
                      UCP_WORKER_PARAM_FIELD_FLAGS;
  // Some of UCX's own operations never end. Their requests go with the worker's pool.
  params.flags = UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK;
  params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  params.name = name;
  ucs_status_t status = UCS_OK;
  port->shared_queue = SharedQueue::of_worker_made_by([&] {
    thread_state().fragment_limit = domain->max_fragment;
    thread_state().ip_port = ip_port;
    status = ucp_worker_create(domain->context, &params, &port->worker);
    thread_state().ip_port = 0;
    thread_state().fragment_limit = 0;
    return status == UCS_OK;
  });
  if (status == UCS_OK && domain->knows_requests) find_request_pool(*port);
  if (status == UCS_OK && !port->is_tcp) status = PartList::make_datatype(&port->copied_list);
  if (status == UCS_OK) status = ucp_worker_get_efd(port->worker, &port->descriptor);
  if (status == UCS_OK) status = port->expect_active_messages(guard_active_ids);
  if (status == UCS_OK) return handle_of(port);
  destroy(port);
  return status;
}

int32_t jf_ucx_port_address(int64_t port, int8_t* out, int32_t capacity) {
  LogCapture log;
  ucp_worker_h worker = pointer<Port>(port)->worker;
  ucp_address_t* address;
  size_t size;
  ucs_status_t status = ucp_worker_get_address(worker, &address, &size);
  if (status != UCS_OK) return status;
  int32_t length = copy_out({reinterpret_cast<const char*>(address), size}, out, capacity);
  ucp_worker_release_address(worker, address);
  return length;
}

int32_t jf_ucx_port_max_active_header(int64_t port) {
  ucp_worker_attr_t attributes{};
  attributes.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER;
  ucs_status_t status = ucp_worker_query(pointer<Port>(port)->worker, &attributes);
  if (status != UCS_OK) return status;
  return static_cast<int32_t>(std::min<size_t>(attributes.max_am_header, INT32_MAX));
}

int64_t jf_ucx_port_records(int64_t port) { return pointer<Port>(port)->completions.address(); }

int32_t jf_ucx_port_record_capacity(int64_t port) {
  return pointer<Port>(port)->completions.capacity();
}

int32_t jf_ucx_poll(int64_t handle) {
  Port& port = *pointer<Port>(handle);
  port.read += port.shown;
  port.completions.drop_shown();
  port.deferred.release(port.worker, port.read, port.pushed);
  int32_t flags = 0;
  // Taking more in while records have spilled would let the spill grow without bound.
  bool has_room = port.pushed - port.read < static_cast<uint64_t>(port.completions.capacity());
  if (has_room &&
      (port.lingering.empty() ? port.progress() : port.progress_and_close_lingering())) {
    flags |= JF_UCX_POLL_PROGRESSED;
  }
  if (!port.settling.empty()) port.settle();
  if (port.severed.has_news()) port.severed.complete(port);
  if (port.unexpected.needs_review()) port.unexpected.review();
  if (port.shared_queue && port.shared_queue->polled(port.liveness_time))
    port.fail_all(kQueueBlocked);
  if (port.clients_waiting > 0) flags |= JF_UCX_POLL_CLIENTS;
  port.shown = port.completions.show();
  return port.shown | flags;
}

int32_t jf_ucx_arm(int64_t handle) {
  Port& port = *pointer<Port>(handle);
  if (port.shared_queue && port.shared_queue->keep_moving(port.liveness_time))
    port.fail_all(kQueueBlocked);
  bool closing = std::any_of(port.lingering.begin(), port.lingering.end(),
                             [](const Peer* peer) { return !peer->in_wireup; });
  if (port.completions.has_news() || !port.settling.empty() || port.clients_waiting > 0 ||
      closing || port.severed.has_news() || port.unexpected.has_news()) {
    return kBusy;
  }
  if (port.shared_queue && port.shared_queue->is_blocked()) return kNoDescriptor;
  ucs_status_t status = ucp_worker_arm(port.worker);
  if (status == UCS_OK) return port.descriptor;
  return status == UCS_ERR_BUSY ? kBusy : kNoDescriptor;
}

int32_t jf_ucx_describe_operation(int64_t handle, int64_t token, int8_t* out, int32_t capacity) {
  Port& port = *pointer<Port>(handle);
  Slot* slot = port.pending(token);
  if (slot == nullptr || !make_queryable(port, slot)) return 0;
  // UCX follows the request to its endpoint and lane, which a failure has taken away.
  if (slot->peer != nullptr && slot->peer->status != UCS_OK) return 0;
  char text[512] = "";
  ucp_request_attr_t attributes{};
  attributes.field_mask =
      UCP_REQUEST_ATTR_FIELD_INFO_STRING | UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE;
  attributes.debug_string = text;
  attributes.debug_string_size = sizeof(text);
  return ucp_request_query(slot, &attributes) == UCS_OK ? copy_out(text, out, capacity) : 0;
}

void jf_ucx_port_close(int64_t handle) {
  // UCX warns of each message that nobody received, and then frees it all the same.
  LogCapture log;
  Port* port = pointer<Port>(handle);
  wind_down(*port);
  destroy(port);
}
