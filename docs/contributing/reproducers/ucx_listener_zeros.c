// A client that is not UCX sends zeros to a listener.
#include <arpa/inet.h>
#include <unistd.h>

#include "ucx_pair.h"

static void on_client(ucp_conn_request_h client, void*) {
  ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = client};
  ucp_ep_h accepted;
  ucp_ep_create(worker[0], &params, &accepted);
}

int main(void) {
  open_pair("tcp");
  struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  ucp_listener_params_t params = {
      .field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
      .sockaddr = {(struct sockaddr*)&local, sizeof(local)},
      .conn_handler = {on_client, NULL}};
  ucp_listener_h listener;
  ucp_listener_attr_t bound = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
  CHECK(ucp_listener_create(worker[0], &params, &listener));
  CHECK(ucp_listener_query(listener, &bound));
  for (size_t length = 16; length <= 64; length += 48) {
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (struct sockaddr*)&bound.sockaddr, sizeof(local)));
    CHECK(write(client, source, length) < 0);
    usleep(200000);
    progress(0, 0);
  }
  return verdict(0, "");
}
