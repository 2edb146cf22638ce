// What jfabric needs to know of the sockets of UCX's tcp transport.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "lanes.h"
#include "pending_clients.h"
#include "port.h"
#include "thread_state.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
// Three arguments in 1.13, and four in 1.22.
[[gnu::weak]] ucs_status_t ucs_socket_recv_nb(int descriptor, void*, void*, void*);
[[gnu::weak]] void ucs_close_fd(int* descriptor);
[[gnu::weak]] ucs_status_t uct_tcp_ep_flush(uct_ep_h lane, unsigned flags, uct_completion_t* done);
[[gnu::weak]] ucs_status_t uct_tcp_ep_create(const uct_ep_params_t* params, uct_ep_h* lane);
[[gnu::weak]] ucs_status_t uct_tcp_ep_init(void* interface, int descriptor, const sockaddr* peer,
                                           uct_ep_h* lane);
[[gnu::weak]] void uct_tcp_ep_destroy_internal(uct_ep_h lane);
}

namespace jfabric::ucx {
namespace {

// The start of a uct_tcp_ep_t's own fields, in 1.13 to 1.22.
struct TcpLane {
  uint8_t retries;
  uint8_t state;
  uint8_t events;
  uint16_t flags;
  int descriptor;
};

ucs_status_t read_socket(int descriptor, void* second, void* third, void* fourth) {
  Port* port = thread_state().port;
  if (port != nullptr && port->is_tcp) port->unexpected.reading(descriptor);
  return ucs_socket_recv_nb(descriptor, second, third, fourth);
}

void close_socket(int* descriptor) {
  if (Port* port = thread_state().port; port != nullptr && *descriptor >= 0) {
    port->unexpected.socket_closed(*descriptor);
    port->severed.socket_closed(*descriptor);
  }
  note_closed(*descriptor);
  ucs_close_fd(descriptor);
}

// Every close of an endpoint starts with a flush of its lanes, which nothing else leads to.
ucs_status_t flush_lane(uct_ep_h lane, unsigned flags, uct_completion_t* done) {
  if (Port* port = thread_state().port) port->severed.flushing(fields_of<TcpLane>(lane).descriptor);
  return uct_tcp_ep_flush(lane, flags, done);
}

// Given up for a moment, so that a client can be rejected when no other is free.
std::atomic<int> spare_descriptor = -1;

// A client that stayed in the backlog would keep UCX's thread spinning.
void reject_client(int listener) {
  int spare = spare_descriptor.exchange(-1);
  if (spare >= 0) close(spare);
  int client = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
  if (client >= 0) close(client);
  keep_spare_descriptor();
  if (client < 0) usleep(1000);
}

// After one failed accept, UCX 1.13 to 1.22 close a worker's listening socket for good, or abort.
ucs_status_t accept_socket(int listener, sockaddr* peer, socklen_t* length, int* accepted) {
  keep_spare_descriptor();
  *accepted = accept(listener, peer, length);
  if (*accepted >= 0) {
    note_accepted(listener, *accepted);
    return UCS_OK;
  }
  if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
    reject_client(listener);
  }
  return UCS_ERR_NO_PROGRESS;
}

thread_local uct_ep_h newest_lane = nullptr;

ucs_status_t note_lane(void* interface, int descriptor, const sockaddr* peer, uct_ep_h* lane) {
  ucs_status_t status = uct_tcp_ep_init(interface, descriptor, peer, lane);
  if (status == UCS_OK) newest_lane = *lane;
  return status;
}

// UCX 1.13 forgets a lane that cannot get or connect its socket, and with it the socket.
ucs_status_t create_lane(const uct_ep_params_t* params, uct_ep_h* lane) {
  newest_lane = nullptr;
  ucs_status_t status = uct_tcp_ep_create(params, lane);
  // After more than one try, UCX has destroyed the lane itself or is about to.
  if (status != UCS_OK && newest_lane != nullptr && fields_of<TcpLane>(newest_lane).retries <= 1) {
    uct_tcp_ep_destroy_internal(newest_lane);
  }
  return status;
}

// UCX 1.13 to 1.22 send fragments as large as their own read buffer, which overrun a peer's smaller
// one. The limit for short messages stays, since UCP sizes its buffers for arrivals by the largest.
ucs_status_t query_interface(uct_iface_h interface, uct_iface_attr_t* attributes) {
  ucs_status_t status = uct_iface_query(interface, attributes);
  if (status == UCS_OK && thread_state().fragment_limit != 0) {
    auto& limits = attributes->cap.am;
    limits.max_bcopy = std::min(limits.max_bcopy, thread_state().fragment_limit);
    limits.max_zcopy = std::min(limits.max_zcopy, thread_state().fragment_limit);
  }
  return status;
}

}  // namespace

void keep_spare_descriptor() {
  if (spare_descriptor >= 0) return;
  int replaced = spare_descriptor.exchange(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (replaced >= 0) close(replaced);
}

void plan_socket_watch(RedirectionGroup& group) {
  auto* uct = uct_query_components;
  group.add(ucp_worker_destroy, "uct_iface_query", query_interface);
  group.add(uct, "ucs_close_fd", close_socket);
  group.add(uct, "ucs_socket_accept", accept_socket);
  group.add(uct, "ucs_socket_recv_nb", read_socket);
}

void plan_tcp_lanes(RedirectionGroup& group) {
  auto* uct = uct_query_components;
  group.require(knows_lanes(), "uct_base_ep_t_class");
  group.require(uct_tcp_ep_destroy_internal != nullptr, "uct_tcp_ep_destroy_internal");
  group.add(uct, "uct_tcp_ep_flush", flush_lane);
  group.add(uct, "uct_tcp_ep_init", note_lane);
  group.add(uct, "uct_tcp_ep_create", create_lane);
}

}  // namespace jfabric::ucx
