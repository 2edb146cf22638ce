#include "callers.h"

#include <sys/socket.h>
#include <uct/api/uct.h>

#include <cerrno>
#include <mutex>
#include <unordered_map>

#include "jfabric/got.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] void uct_tcp_sa_data_handler(int socket, uint8_t events, void* connection);
[[gnu::weak]] void uct_tcp_sockcm_ep_handle_event_status(void* connection, ucs_status_t status,
                                                         uint8_t events, const char* reason);
}

namespace jfabric::ucx {
namespace {

struct Caller {
  ClosedFlag listener_closed;
  // How many bytes the socket waits for before it is readable.
  int awaited = 1;
};

struct Sockets {
  std::mutex mutex;
  std::unordered_map<int, ClosedFlag> listeners;
  std::unordered_map<int, Caller> callers;
};

// Never destroyed: threads go on running while the process exits.
Sockets& sockets() {
  static auto* all = new Sockets;
  return *all;
}

enum class Verdict { admit, wait, refuse };

void await(int socket, Caller& caller, int bytes) {
  caller.awaited = bytes;
  setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof(bytes));
}

// UCX 1.13 to 1.22 call through a destroyed listener when a request arrives, and 1.13 aborts on one
// whose length is wrong. So UCX reads a request only once it is whole, and its listener open.
Verdict judge(int socket, Caller& caller) {
  // An endpoint's id, the error mode, and the start of an address.
  constexpr size_t kShortest = 12;
  struct {
    size_t length;
    uint8_t status;
    alignas(size_t) char data[2048];
  } request;
  constexpr int kHeader = sizeof(request) - sizeof(request.data);
  if (*caller.listener_closed) return Verdict::refuse;
  ssize_t arrived = recv(socket, &request, sizeof(request), MSG_PEEK | MSG_DONTWAIT);
  if (arrived < 0 && (errno == EAGAIN || errno == EINTR)) return Verdict::wait;
  if (arrived < caller.awaited) return Verdict::refuse;
  int whole = kHeader;
  if (arrived >= kHeader) {
    if (request.length < kShortest || request.length > sizeof(request.data)) return Verdict::refuse;
    whole += static_cast<int>(request.length);
  }
  if (arrived > whole) return Verdict::refuse;
  await(socket, caller, arrived == whole ? 1 : whole);
  return arrived == whole ? Verdict::admit : Verdict::wait;
}

Verdict judge(int socket) {
  std::lock_guard lock(sockets().mutex);
  auto found = sockets().callers.find(socket);
  if (found == sockets().callers.end()) return Verdict::admit;
  Verdict verdict = judge(socket, found->second);
  if (verdict != Verdict::wait) sockets().callers.erase(found);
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
  if (listener_being_made != nullptr) {
    std::lock_guard lock(sockets().mutex);
    sockets().listeners[socket] = *listener_being_made;
  }
  return listen(socket, backlog);
}

}  // namespace

void note_accepted(int listener, int socket) {
  std::lock_guard lock(sockets().mutex);
  auto found = sockets().listeners.find(listener);
  if (found != sockets().listeners.end()) sockets().callers[socket] = {found->second};
}

void note_closed(int socket) {
  std::lock_guard lock(sockets().mutex);
  sockets().listeners.erase(socket);
  sockets().callers.erase(socket);
}

bool repair_callers() {
  return uct_tcp_sockcm_ep_handle_event_status != nullptr &&
         redirect(uct_query_components, "uct_tcp_sa_data_handler", on_event) &&
         redirect(ucs_status_string, "listen", note_listener);
}

}  // namespace jfabric::ucx
