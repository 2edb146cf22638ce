// A client connects, and sends its request when the listener has been destroyed.
#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#include "ucx_pair.h"

static void on_client(ucp_conn_request_h, void*) {}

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
  int client = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(connect(client, (struct sockaddr*)&bound.sockaddr, sizeof(local)));
  usleep(200000);
  ucp_listener_destroy(listener);
  for (size_t size = 8; size < 256; size += 8) memset(malloc(size), 1, size);  // Reuses its memory.
  CHECK(write(client, source, 16) < 0);
  usleep(200000);
  return verdict(0, "");
}
