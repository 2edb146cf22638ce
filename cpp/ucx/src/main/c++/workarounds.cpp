// Bugs in which UCX aborts, corrupts memory or spins when a connection breaks, and which no
// setting, callback or order of calls avoids. Each workaround wraps a function that UCX calls
// through its GOT, and names the versions in which the bug was seen or read. BrokenConnectionTest
// runs into most of them.
#include "workarounds.h"

#include <poll.h>
#include <sys/uio.h>
#include <ucp/api/ucp.h>
#include <ucs/sys/event_set.h>
#include <uct/api/uct.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "duplicate_wireup.h"
#include "port.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] ucs_status_t ucs_socket_send_nb(int descriptor, const void* data, size_t* length);
[[gnu::weak]] ucs_status_t ucs_socket_sendv_nb(int descriptor, iovec* parts, size_t count,
                                               size_t* length);
[[gnu::weak]] unsigned uct_tcp_cm_handle_conn_pkt(void** socket, void* packet, uint32_t length);
[[gnu::weak]] void uct_tcp_ep_mod_events(void* socket, uint8_t add, uint8_t remove);
[[gnu::weak]] ucs_status_t uct_mm_ep_flush(uct_ep_h endpoint, unsigned flags,
                                           uct_completion_t* completion);
[[gnu::weak]] ucs_status_t uct_rkey_unpack_v2(uct_component_h component, const void* packed,
                                              const void* parameters, uct_rkey_bundle_t* key);
[[gnu::weak]] ucs_status_t ucp_wireup_msg_progress(uct_pending_req_t* request);
[[gnu::weak]] void ucp_ep_err_pending_purge(uct_pending_req_t* request, void* status);
[[gnu::weak]] void ucp_ep_reqs_purge(ucp_ep_h endpoint, ucs_status_t status);
[[gnu::weak]] void ucp_ep_destroy_base(ucp_ep_h endpoint);
[[gnu::weak]] ucs_status_t ucp_ep_do_uct_ep_am_keepalive(ucp_ep_h endpoint, uct_ep_h lane,
                                                         uint8_t resource);
[[gnu::weak]] void ucs_callbackq_add_oneshot(ucs_callbackq_t* queue, void* key, ucs_callback_t step,
                                             void* argument);
}

namespace {

// Turns a failed write to a dead connection into "the socket is full". UCX then learns of the death
// when it has read everything, which it handles well.
ucs_status_t leave_to_reader(int descriptor, ucs_status_t status) {
  if (status == UCS_OK || status == UCS_ERR_NO_PROGRESS) return status;
  pollfd socket{descriptor, 0, 0};
  bool dead = poll(&socket, 1, 0) == 1 && (socket.revents & POLLHUP) != 0;
  return dead ? UCS_ERR_NO_PROGRESS : status;
}

// Whether it is a whole message, and none that makes or ends a connection. On the wire, a message
// starts with its id and the length of the rest.
bool is_traffic(const void* message, size_t size) {
  constexpr uint8_t kConnection = 32;
  struct [[gnu::packed]] {
    uint8_t id;
    uint32_t length;
  } head;
  if (size < sizeof(head)) return false;
  std::memcpy(&head, message, sizeof(head));
  return head.length == size - sizeof(head) && head.id != kConnection;
}

// UCX 1.13 to 1.22 reply to a message while they read. If that write fails, the target of a put,
// get or atomic operation aborts at once, and others may on the next message that was already read.
ucs_status_t send_message(int descriptor, const void* message, size_t* length) {
  size_t size = *length;
  ucs_status_t status = ucs_socket_send_nb(descriptor, message, length);
  bool risky = status != UCS_OK && is_traffic(message, size);
  return risky ? leave_to_reader(descriptor, status) : status;
}

// If writing the rest of a large message fails, UCX 1.13 completes its request twice.
ucs_status_t send_parts(int descriptor, iovec* parts, size_t count, size_t* length) {
  return leave_to_reader(descriptor, ucs_socket_sendv_nb(descriptor, parts, count, length));
}

// If both sides close at once, reading the peer's FIN frees the socket's state, and UCX 1.13 goes
// on to write through it. So a socket that is ready for both gets one now and the other next time.
ucs_status_t wait_for_one_direction(ucs_sys_event_set_t* set, unsigned* count, int timeout,
                                    ucs_event_set_handler_t handler, void* context) {
  struct Real {
    ucs_event_set_handler_t handler;
    void* context;
  } real{handler, context};
  ucs_event_set_handler_t filter = [](void* socket, uint8_t events, void* argument) {
    constexpr uint8_t kRead = UCS_EVENT_SET_EVREAD;
    constexpr uint8_t kWrite = UCS_EVENT_SET_EVWRITE;
    if ((events & kRead) != 0 && (events & kWrite) != 0) {
      // By chance, since taking turns could fall into step with the order of the sockets.
      thread_local std::minstd_rand coin;
      events &= coin() % 2 == 0 ? ~kRead : ~kWrite;
    }
    static_cast<Real*>(argument)->handler(socket, events, static_cast<Real*>(argument)->context);
  };
  return ucs_event_set_wait(set, count, timeout, filter, &real);
}

// The socket whose peer's connection ACK this thread is reading.
thread_local void* reading_ack = nullptr;

// A socket that gets that ACK stops asking for a turn to write, although it may owe the answer to a
// flush: UCX counts on the turn that comes with the read, which wait_for_one_direction withholds.
// So the socket goes on asking, until its next turn.
unsigned read_connection_message(void** socket, void* packet, uint32_t length) {
  constexpr uint32_t kConnectionAck = 1 << 1;
  uint32_t kinds = 0;
  std::memcpy(&kinds, packet, std::min<size_t>(length, sizeof(kinds)));
  reading_ack = (kinds & kConnectionAck) != 0 ? *socket : nullptr;
  unsigned work = uct_tcp_cm_handle_conn_pkt(socket, packet, length);
  reading_ack = nullptr;
  return work;
}

void keep_turn_to_write(void* socket, uint8_t add, uint8_t remove) {
  // A socket that fails meanwhile gives up reading too.
  if (socket != reading_ack || add != 0 || remove != UCS_EVENT_SET_EVWRITE) {
    uct_tcp_ep_mod_events(socket, add, remove);
  }
}

// In UCX 1.13 to 1.22, a forced close of shared memory waits for room in the peer's queue, which a
// dead peer never makes. Until then its sends do not end, and the worker refuses to sleep. There is
// nothing to wait for.
ucs_status_t flush_unless_cancelled(uct_ep_h endpoint, unsigned flags,
                                    uct_completion_t* completion) {
  return (flags & UCT_FLUSH_FLAG_CANCEL) != 0 ? UCS_OK
                                              : uct_mm_ep_flush(endpoint, flags, completion);
}

// If the part of a key that names a segment cannot be unpacked, since that went with its process,
// versions before 1.19 release the parts that they never filled. A part that is merely out of reach
// is left out, and operations go by messages, which find the peer lost.
ucs_status_t out_of_reach_if_failed(ucs_status_t status) {
  return status == UCS_OK ? UCS_OK : UCS_ERR_UNREACHABLE;
}

ucs_status_t unpack_key_part(uct_component_h component, const void* packed,
                             uct_rkey_bundle_t* key) {
  return out_of_reach_if_failed(uct_rkey_unpack(component, packed, key));
}

ucs_status_t unpack_key_part_v2(uct_component_h component, const void* packed,
                                const void* parameters, uct_rkey_bundle_t* key) {
  return out_of_reach_if_failed(uct_rkey_unpack_v2(component, packed, parameters, key));
}

// UCX 1.13 asserts that a dying endpoint waits for no reply, but ends such operations only in a
// forced close. That is not to be had without error handling, nor for an endpoint that UCX made
// itself.
void destroy_after_purging(ucp_ep_h endpoint) {
  ucp_ep_reqs_purge(endpoint, UCS_ERR_CANCELED);
  jfabric::ucx::note_destroyed(endpoint);
  if (auto* port = jfabric::ucx::thread_state().port) port->forget(endpoint);
  ucp_ep_destroy_base(endpoint);
}

// UCX 1.13 to 1.22 never free the reply to a put, get or atomic operation that is queued on a
// failing endpoint. Such a request follows the word that names its pool, and has no flags.
void free_when_ended(const jfabric::ucx::Port& port, uct_pending_req_t* queued) {
  auto* inside = reinterpret_cast<char*>(queued);
  if (port.request_pool == nullptr || port.is_in_slot(inside)) return;
  for (char* start = inside; start > inside - port.request_size; start -= sizeof(void*)) {
    if (std::memcmp(start - sizeof(void*), &port.request_pool, sizeof(void*)) != 0) continue;
    struct {
      ucs_status_t status;
      uint32_t flags;
    } head;
    std::memcpy(&head, start, sizeof(head));
    if (head.flags == 0) ucp_request_free(start + port.request_size);
    return;
  }
}

// UCX 1.13 asserts that no wireup reply is queued on a failing endpoint, which is untrue if the
// peer died just after its request. Sending the reply fails on such an endpoint, and frees it.
void end_queued(uct_pending_req_t* request, void* status) {
  const auto* port = jfabric::ucx::thread_state().port;
  if (request->func != ucp_wireup_msg_progress) {
    if (port != nullptr) free_when_ended(*port, request);
    ucp_ep_err_pending_purge(request, status);
  } else if (port != nullptr) {
    ucp_wireup_msg_progress(request);
  }
}

// When a worker closes, UCX 1.13 overlooks what is queued behind a handshake by socket address, and
// then aborts on finding it.
void cancel_overlooked(uct_pending_req_t* request, void*) {
  if (request->func != ucp_wireup_msg_progress) {
    ucp_ep_err_pending_purge(request, UCS_STATUS_PTR(UCS_ERR_CANCELED));
  }
}

// In UCX 1.13 to 1.22, if a peer is gone when its wireup request is read, its endpoint is left
// without lanes, and fails only in the next round of progress. The keepalive may come first, in
// either of its two forms.
ucs_status_t keep_alive_if_connected(ucp_ep_h endpoint, uct_ep_h lane, uint8_t resource) {
  return lane == nullptr ? UCS_OK : ucp_ep_do_uct_ep_am_keepalive(endpoint, lane, resource);
}

ucs_status_t check_if_connected(uct_ep_h lane, unsigned flags, uct_completion_t* completion) {
  return lane == nullptr ? UCS_OK : uct_ep_check(lane, flags, completion);
}

// UCX 1.22 takes deferred steps in any order, so a close can free the endpoint under a flush's
// next step. Port::close_lingering keeps the two apart.
void count_step(ucs_callbackq_t* queue, void* key, ucs_callback_t step, void* argument) {
  if (key == argument) jfabric::ucx::thread_state().steps_put_off++;
  ucs_callbackq_add_oneshot(queue, key, step, argument);
}

}  // namespace

namespace jfabric::ucx {

// The groups `progress`, `sockets` and `keys` hold calls from one of UCX's libraries to another,
// which go through the GOT however it was linked.

void plan_progress(RedirectionGroup& group) {
  group.add(ucp_worker_destroy, "uct_ep_check", check_if_connected);
  if (ucs_callbackq_add_oneshot != nullptr) {
    group.add(ucp_worker_destroy, "ucs_callbackq_add_oneshot", count_step);
  }
}

void plan_sockets(RedirectionGroup& group) {
  group.add(uct_query_components, "ucs_socket_send_nb", send_message);
  group.add(uct_query_components, "ucs_socket_sendv_nb", send_parts);
  plan_socket_watch(group);
}

void plan_keys(RedirectionGroup& group) {
  if (uct_rkey_unpack_v2 != nullptr) {
    group.add(ucp_worker_destroy, "uct_rkey_unpack_v2", unpack_key_part_v2);
  } else {
    group.add(ucp_worker_destroy, "uct_rkey_unpack", unpack_key_part);
  }
}

void plan_endpoints(RedirectionGroup& group) {
  auto* ucp = ucp_worker_destroy;
  group.require(ucp_ep_reqs_purge != nullptr, "ucp_ep_reqs_purge");
  group.require(ucp_wireup_msg_progress != nullptr, "ucp_wireup_msg_progress");
  group.add(ucp, "ucp_ep_destroy_base", destroy_after_purging);
  group.add(ucp, "ucp_ep_err_pending_purge", end_queued);
  group.add(ucp, "ucp_destroyed_ep_pending_purge", cancel_overlooked);
  group.add(ucp, "ucp_ep_do_uct_ep_am_keepalive", keep_alive_if_connected);
  plan_endpoint_numbers(group);
  // It must hear of every endpoint that is found or destroyed.
  plan_duplicate_wireup(group);
}

void plan_tcp(RedirectionGroup& group) {
  auto* uct = uct_query_components;
  plan_tcp_lanes(group);
  plan_socket_numbers(group);
  // The last of these needs the other two.
  group.add(uct, "uct_tcp_ep_mod_events", keep_turn_to_write);
  group.add(uct, "uct_tcp_cm_handle_conn_pkt", read_connection_message);
  group.add(uct, "ucs_event_set_wait", wait_for_one_direction);
}

void plan_shm(RedirectionGroup& group) {
  group.add(uct_query_components, "uct_mm_ep_flush", flush_unless_cancelled);
  plan_queue_writers(group);
  plan_queue_reader(group);
}

}  // namespace jfabric::ucx
