// Makes an endpoint on sockets listen on a chosen port.
#pragma once

#include <dirent.h>
#include <netinet/in.h>
#include <rdma/fabric.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace jfabric::ofi {

// Both families have it in one place. Null if the address is of neither.
inline in_port_t* ip_port_of(const fi_info& info) {
  bool is_ip = info.addr_format == FI_SOCKADDR_IN || info.addr_format == FI_SOCKADDR_IN6;
  return is_ip && info.src_addr != nullptr ? &static_cast<sockaddr_in*>(info.src_addr)->sin_port
                                           : nullptr;
}

inline void set_ip_port(fi_info& info, int port) {
  if (in_port_t* place = ip_port_of(info)) *place = htons(port);
}

inline bool is_bound_and_idle(int descriptor, const fi_info& info) {
  sockaddr_storage address{};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  // Up to the end of the IP address.
  size_t compared = info.addr_format == FI_SOCKADDR_IN ? offsetof(sockaddr_in, sin_zero)
                                                       : offsetof(sockaddr_in6, sin6_scope_id);
  if (getsockname(descriptor, name, &length) != 0 || memcmp(name, info.src_addr, compared) != 0) {
    return false;
  }
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM &&
         getpeername(descriptor, name, &length) != 0;
}

// tcp binds in fi_endpoint, with SO_REUSEADDR, and listens in fi_enable. If another process has
// listened in between, rxm of 1.17 to 2.6 cleans up twice. So the socket listens before fi_enable,
// where a failure is harmless. Gives 0 or a negative errno.
inline int listen_early(const fi_info& info) {
  if (const in_port_t* port = ip_port_of(info); port == nullptr || *port == 0) return 0;
  std::unique_ptr<DIR, int (*)(DIR*)> descriptors(opendir("/proc/self/fd"), closedir);
  while (const dirent* entry = descriptors == nullptr ? nullptr : readdir(descriptors.get())) {
    int descriptor = entry->d_name[0] == '.' ? -1 : atoi(entry->d_name);
    // An old connection of this port that has been reset cannot listen either.
    if (is_bound_and_idle(descriptor, info) && listen(descriptor, SOMAXCONN) != 0 &&
        errno == EADDRINUSE) {
      return -EADDRINUSE;
    }
  }
  return 0;
}

}  // namespace jfabric::ofi
