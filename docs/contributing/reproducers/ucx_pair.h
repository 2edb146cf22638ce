// Two UCX workers in one process, connected both ways on loopback, for the programs in this folder.
// Build one with `cc ucx_NAME.c -lucp -lucs`.
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

static ucp_context_h context;
static ucp_worker_h worker[2];
static ucp_ep_h to_other[2];
static const ucp_request_param_t plain;
static _Alignas(8) char source[16 << 20], target[16 << 20];

#define CHECK(call)                                \
  if ((call) != UCS_OK) {                          \
    fprintf(stderr, "set-up failed: %s\n", #call); \
    exit(2);                                       \
  }

static void on_error(void*, ucp_ep_h, ucs_status_t) {}

// Progresses the workers from `first` to `last` for a while.
static void progress(int first, int last) {
  for (int round = 0; round < 20000; round++) {
    for (int i = first; i <= last; i++) ucp_worker_progress(worker[i]);
  }
}

static void open_pair(const char* transports) {
  setenv("UCX_TLS", transports, 1);
  setenv("UCX_NET_DEVICES", "lo", 1);
  setenv("UCX_TCP_CONN_NB", "y", 1);
  setenv("UCX_SOCKADDR_TLS_PRIORITY", "tcp", 1);
  setenv("UCX_MM_ERROR_HANDLING", "y", 1);
  setenv("UCX_WARN_UNUSED_ENV_VARS", "n", 1);
  ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                         .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO64};
  CHECK(ucp_init(&params, NULL, &context));
  ucp_worker_params_t defaults = {0};
  for (int i = 0; i < 2; i++) CHECK(ucp_worker_create(context, &defaults, &worker[i]));
  for (int i = 0; i < 2; i++) {
    ucp_address_t* address;
    size_t size;
    CHECK(ucp_worker_get_address(worker[1 - i], &address, &size));
    ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                          UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                          UCP_EP_PARAM_FIELD_ERR_HANDLER,
                            .address = address,
                            .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                            .err_handler = {on_error, NULL}};
    CHECK(ucp_ep_create(worker[i], &peer, &to_other[i]));
  }
  progress(0, 1);
}

// Worker 0's key to the first bytes of `target`.
static ucp_rkey_h key_to_target(size_t length) {
  ucp_mem_map_params_t map = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = target,
      .length = length};
  ucp_mem_h memory;
  void* packed;
  size_t size;
  ucp_rkey_h key;
  CHECK(ucp_mem_map(context, &map, &memory));
  CHECK(ucp_rkey_pack(context, memory, &packed, &size));
  CHECK(ucp_ep_rkey_unpack(to_other[0], packed, &key));
  return key;
}

static ucs_status_t status_of(ucs_status_ptr_t request) {
  return UCS_PTR_IS_PTR(request) ? ucp_request_check_status(request) : UCS_PTR_STATUS(request);
}

static int verdict(int faulty, const char* fault) {
  puts(faulty ? fault : "no fault");
  return faulty;
}
