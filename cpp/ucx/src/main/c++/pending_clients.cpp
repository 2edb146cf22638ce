#include "pending_clients.h"

#include <sys/socket.h>
#include <uct/api/uct.h>

#include <cerrno>
#include <mutex>
#include <unordered_map>

#include "thread_state.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] void uct_tcp_sa_data_handler(int socket, uint8_t events, void* connection);
[[gnu::weak]] void uct_tcp_sockcm_ep_handle_event_status(void* connection, ucs_status_t status,
                                                         uint8_t events, const char* reason);
}

namespace jfabric::ucx {
namespace {

struct Client {
  ClosedFlag listener_closed;
  // How many bytes the socket waits for before it is readable.
  int awaited = 1;
};

struct Sockets {
  std::mutex mutex;
  std::unordered_map<int, ClosedFlag> listeners;
  std::unordered_map<int, Client> clients;
};

// Never destroyed: threads go on running while the process exits.
Sockets& sockets() {
  static auto* all = new Sockets;
  return *all;
}

enum class Verdict { admit, wait, refuse };

void await(int socket, Client& client, int bytes) {
  client.awaited = bytes;
  setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof(bytes));
}

// UCX 1.13 to 1.22 call through a destroyed listener when a request arrives, and 1.13 aborts on one
// whose length is wrong. So UCX reads a request only once it is whole, and its listener open.
Verdict judge(int socket, Client& client) {
  // An endpoint's id, the error mode, and the start of an address.
  constexpr size_t kShortest = 12;
  struct {
    size_t length;
    uint8_t status;
    alignas(size_t) char data[2048];
  } request;
  constexpr int kHeader = sizeof(request) - sizeof(request.data);
  if (*client.listener_closed) return Verdict::refuse;
  ssize_t arrived = recv(socket, &request, sizeof(request), MSG_PEEK | MSG_DONTWAIT);
  if (arrived < 0 && (errno == EAGAIN || errno == EINTR)) return Verdict::wait;
  if (arrived < client.awaited) return Verdict::refuse;
  int whole = kHeader;
  if (arrived >= kHeader) {
    if (request.length < kShortest || request.length > sizeof(request.data)) return Verdict::refuse;
    whole += static_cast<int>(request.length);
  }
  if (arrived > whole) return Verdict::refuse;
  await(socket, client, arrived == whole ? 1 : whole);
  return arrived == whole ? Verdict::admit : Verdict::wait;
}

Verdict judge(int socket) {
  std::lock_guard lock(sockets().mutex);
  auto found = sockets().clients.find(socket);
  if (found == sockets().clients.end()) return Verdict::admit;
  Verdict verdict = judge(socket, found->second);
  if (verdict != Verdict::wait) sockets().clients.erase(found);
  return verdict;
}

// It runs under the worker's lock, which a listener's destruction takes too.
void on_event(int socket, uint8_t events, void* connection) {
  Verdict verdict = judge(socket);
  if (verdict == Verdict::admit) {
    uct_tcp_sa_data_handler(socket, events, connection);
  } else if (verdict == Verdict::refuse) {
    uct_tcp_sockcm_ep_handle_event_status(connection, UCS_ERR_REJECTED, events, "no request");
  }
}

int note_listener(int socket, int backlog) {
  if (thread_state().listener_closed != nullptr) {
    std::lock_guard lock(sockets().mutex);
    sockets().listeners[socket] = *thread_state().listener_closed;
  }
  return listen(socket, backlog);
}

}  // namespace

void note_accepted(int listener, int socket) {
  std::lock_guard lock(sockets().mutex);
  auto found = sockets().listeners.find(listener);
  if (found != sockets().listeners.end()) sockets().clients[socket] = {found->second};
}

void note_closed(int socket) {
  std::lock_guard lock(sockets().mutex);
  sockets().listeners.erase(socket);
  sockets().clients.erase(socket);
}

void plan_listener(RedirectionGroup& group) {
  group.require(uct_tcp_sockcm_ep_handle_event_status != nullptr,
                "uct_tcp_sockcm_ep_handle_event_status");
  group.add(uct_query_components, "uct_tcp_sa_data_handler", on_event);
  group.add(ucs_status_string, "listen", note_listener);
}

}  // namespace jfabric::ucx
