#include "connections.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstddef>

namespace jfabric::ofi {

std::string host_and_port(const void* address) {
  const char* bytes = static_cast<const char*>(address);
  auto part = [bytes](size_t offset, size_t length) { return std::string(bytes + offset, length); };
  switch (static_cast<const sockaddr*>(address)->sa_family) {
    case AF_INET:
      return part(offsetof(sockaddr_in, sin_addr), 4) + part(offsetof(sockaddr_in, sin_port), 2);
    case AF_INET6:
      return part(offsetof(sockaddr_in6, sin6_addr), 16) +
             part(offsetof(sockaddr_in6, sin6_port), 2);
    case AF_IB:
      // The GID, and the low bytes of the service id.
      return part(8, 16) + part(30, 2);
    default:
      return "";
  }
}

bool has_hung_up(int socket) {
  pollfd question{socket, POLLRDHUP, 0};
  return poll(&question, 1, 0) > 0;
}

bool has_unsent_bytes(int socket) {
  int bytes = 0;
  return ioctl(socket, SIOCOUTQNSD, &bytes) == 0 && bytes > 0;
}

void hang_up(int socket) {
  // A shutdown leaves what has arrived readable, but its FIN would wait behind unsent bytes.
  if (has_unsent_bytes(socket) && !has_hung_up(socket)) {
    sockaddr reset{AF_UNSPEC, {}};
    connect(socket, &reset, sizeof reset);
  }
  shutdown(socket, SHUT_RDWR);
}

}  // namespace jfabric::ofi
