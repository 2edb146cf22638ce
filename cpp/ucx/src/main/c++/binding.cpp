// The group `binding`: which interface UCX's tcp sees, and on which port a worker listens.
#include <netinet/in.h>
#include <sys/socket.h>
#include <uct/api/uct.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "thread_state.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] int ucs_netif_is_active(const char* name, sa_family_t family);
[[gnu::weak]] ucs_status_t ucs_socket_server_init(const sockaddr* address, socklen_t length,
                                                  int backlog, int silent, int reuse, int* made);
}

namespace jfabric::ucx {
namespace {

// UCX 1.13 to 1.22 read all addresses anew for each interface. Before 1.22, ucp_add_tl_resources
// then counts the active ones in a byte, and never ends from 256 on.
int is_active(const char* name, sa_family_t family) {
  const char* only = thread_state().only_interface;
  return (only == nullptr || std::strcmp(name, only) == 0) && ucs_netif_is_active(name, family);
}

// UCX 1.13 to 1.22 try a used-up range for ever. They also lack SO_REUSEADDR, so a port stays taken
// for a minute after its worker has closed.
ucs_status_t listen_on(const sockaddr* address, socklen_t length, int backlog, int silent,
                       int reuse, int* made) {
  int port = thread_state().ip_port;
  if (port == 0) return ucs_socket_server_init(address, length, backlog, silent, reuse, made);
  sockaddr_in6 local{};
  std::memcpy(&local, address, std::min<size_t>(length, sizeof local));
  local.sin6_port = htons(port);  // Both families have it in this place.
  int listener = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  int on = 1;
  if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      bind(listener, reinterpret_cast<sockaddr*>(&local), length) == 0 &&
      listen(listener, backlog) == 0) {
    *made = listener;
    return UCS_OK;
  }
  int error = errno;
  if (listener >= 0) close(listener);
  if (error == EADDRINUSE) return UCS_ERR_ALREADY_EXISTS;
  // The same call fails in UCX too, which logs the cause.
  return ucs_socket_server_init(reinterpret_cast<sockaddr*>(&local), length, backlog, 0, 1, made);
}

}  // namespace

void plan_binding(RedirectionGroup& group) {
  group.add(uct_query_components, "ucs_netif_is_active", is_active);
  group.add(uct_query_components, "ucs_socket_server_init", listen_on);
}

}  // namespace jfabric::ucx
