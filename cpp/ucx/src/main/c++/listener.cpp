// Connections by socket address.
#include <netinet/in.h>

#include <list>

#include "log_capture.h"
#include "pending_clients.h"
#include "port.h"

using namespace jfabric::ucx;

namespace {

// Clients wait here and not in records, because closing the listener must take them back.
struct Listener {
  Port* port;
  ucp_listener_h handle = nullptr;
  std::list<ucp_conn_request_h> clients{};
  ClosedFlag closed = std::make_shared<std::atomic<bool>>(false);
};

class SocketAddress {
 public:
  SocketAddress(const int8_t* ip, int32_t ip_length, int32_t scope, int32_t ip_port) {
    if (ip_length == sizeof(v4_.sin_addr)) {
      v4_.sin_family = AF_INET;
      v4_.sin_port = htons(static_cast<uint16_t>(ip_port));
      std::memcpy(&v4_.sin_addr, ip, sizeof(v4_.sin_addr));
    } else {
      v6_.sin6_family = AF_INET6;
      v6_.sin6_port = htons(static_cast<uint16_t>(ip_port));
      v6_.sin6_scope_id = scope;
      std::memcpy(&v6_.sin6_addr, ip, sizeof(v6_.sin6_addr));
    }
  }

  ucs_sock_addr_t get() const {
    if (v4_.sin_family == AF_INET) return {reinterpret_cast<const sockaddr*>(&v4_), sizeof(v4_)};
    return {reinterpret_cast<const sockaddr*>(&v6_), sizeof(v6_)};
  }

 private:
  sockaddr_in v4_{};
  sockaddr_in6 v6_{};
};

void on_client(ucp_conn_request_h client, void* context) {
  auto* listener = static_cast<Listener*>(context);
  listener->clients.push_back(client);
  listener->port->clients_waiting++;
}

}  // namespace

int64_t jf_ucx_connect_socket(int64_t port, const int8_t* ip, int32_t ip_length, int32_t scope,
                              int32_t ip_port) {
  SocketAddress address(ip, ip_length, scope, ip_port);
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS;
  params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
  params.sockaddr = address.get();
  return pointer<Port>(port)->connect(params);
}

int64_t jf_ucx_listen(int64_t port, const int8_t* ip, int32_t ip_length, int32_t scope,
                      int32_t ip_port) {
  LogCapture log;
  auto listener = std::make_unique<Listener>(Listener{pointer<Port>(port)});
  SocketAddress address(ip, ip_length, scope, ip_port);
  ucp_listener_params_t params{};
  params.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
  params.sockaddr = address.get();
  params.conn_handler = {on_client, listener.get()};
  thread_state().listener_closed = &listener->closed;
  ucs_status_t status = ucp_listener_create(listener->port->worker, &params, &listener->handle);
  thread_state().listener_closed = nullptr;
  return status == UCS_OK ? handle_of(listener.release()) : int64_t{status};
}

int32_t jf_ucx_listener_ip_port(int64_t listener) {
  ucp_listener_attr_t attributes{};
  attributes.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR;
  ucs_status_t status = ucp_listener_query(pointer<Listener>(listener)->handle, &attributes);
  if (status != UCS_OK) return status;
  // The port has the same place in both families.
  sockaddr_in bound;
  std::memcpy(&bound, &attributes.sockaddr, sizeof(bound));
  return ntohs(bound.sin_port);
}

int64_t jf_ucx_listener_next(int64_t handle) {
  Listener* listener = pointer<Listener>(handle);
  if (listener->clients.empty()) return 0;
  ucp_conn_request_h client = listener->clients.front();
  listener->clients.pop_front();
  listener->port->clients_waiting--;
  return handle_of(client);
}

int64_t jf_ucx_accept(int64_t listener, int64_t client) {
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST;
  params.conn_request = pointer<ucp_conn_request>(client);
  return pointer<Listener>(listener)->port->connect(params);
}

void jf_ucx_reject(int64_t listener, int64_t client) {
  LogCapture log;
  ucp_listener_reject(pointer<Listener>(listener)->handle, pointer<ucp_conn_request>(client));
}

void jf_ucx_listener_close(int64_t handle) {
  LogCapture log;
  while (int64_t client = jf_ucx_listener_next(handle)) jf_ucx_reject(handle, client);
  Listener* listener = pointer<Listener>(handle);
  *listener->closed = true;
  ucp_listener_destroy(listener->handle);
  delete listener;
}
