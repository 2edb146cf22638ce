// The one-sided tests of jfabric perf in C. The put latency of ucx_perftest is another thing, half
// of an exchange of two puts; its target polls too rarely for a transport that needs that; and its
// clock is cheaper than any that Java can read.
#define _GNU_SOURCE
#include <ucp/api/ucp.h>

#include "twin.h"

struct introduction {
  char worker[4096];
  char key[1024];
  uint64_t address;
};

static struct twin twin;
static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h ep;
static ucp_mem_h memory;
static ucp_rkey_h key;
static void* bytes;
static struct introduction theirs;

static void check(ucs_status_t status, const char* call) {
  if (status == UCS_OK) return;
  fprintf(stderr, "%s: %s\n", call, ucs_status_string(status));
  exit(1);
}

static void progress(void) { twin_idle(ucp_worker_progress(worker) != 0); }

static void finish(ucs_status_ptr_t request, const char* call) {
  if (!UCS_PTR_IS_PTR(request)) {
    check(UCS_PTR_STATUS(request), call);
    return;
  }
  ucs_status_t status;
  while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) progress();
  ucp_request_free(request);
  check(status, call);
}

// The target's part is to poll, which it does in the barrier after the round.
static void put_and_flush(long count) {
  const ucp_request_param_t plain = {0};
  for (long done = 0; twin.drives && done < count; done++) {
    ucs_status_ptr_t put = ucp_put_nbx(ep, bytes, twin.size, theirs.address, key, &plain);
    ucs_status_ptr_t flush = ucp_ep_flush_nbx(ep, &plain);
    twin_lap();
    finish(flush, "ucp_ep_flush_nbx");
    finish(put, "ucp_put_nbx");
  }
}

static void get(long count) {
  const ucp_request_param_t plain = {0};
  for (long done = 0; twin.drives && done < count; done++) {
    ucs_status_ptr_t request = ucp_get_nbx(ep, bytes, twin.size, theirs.address, key, &plain);
    twin_lap();
    finish(request, "ucp_get_nbx");
  }
}

static void fetch_and_add(long count) {
  const uint64_t one = 1;
  const ucp_request_param_t fetch = {
      .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
      .datatype = ucp_dt_make_contig(sizeof one),
      .reply_buffer = bytes};
  for (long done = 0; twin.drives && done < count; done++) {
    ucs_status_ptr_t request =
        ucp_atomic_op_nbx(ep, UCP_ATOMIC_OP_ADD, &one, 1, theirs.address, key, &fetch);
    twin_lap();
    finish(request, "ucp_atomic_op_nbx");
  }
}

static void flood(long count) {
  if (!twin.drives) return;
  const ucp_request_param_t plain = {0};
  bool puts = strcmp(twin.test, "put-rate") == 0;
  ucs_status_ptr_t* window = calloc(twin.window, sizeof *window);
  require(window != NULL, "calloc");
  for (long done = 0; done < count; done++) {
    ucs_status_ptr_t* slot = &window[done % twin.window];
    finish(*slot, twin.test);
    *slot = puts ? ucp_put_nbx(ep, bytes, twin.size, theirs.address, key, &plain)
                 : ucp_get_nbx(ep, bytes, twin.size, theirs.address, key, &plain);
  }
  if (puts) finish(ucp_ep_flush_nbx(ep, &plain), "ucp_ep_flush_nbx");
  for (long slot = 0; slot < twin.window; slot++) finish(window[slot], twin.test);
  free(window);
}

static void (*chosen_test(void))(long) {
  if (strcmp(twin.test, "put-latency") == 0) return put_and_flush;
  if (strcmp(twin.test, "get-latency") == 0) return get;
  if (strcmp(twin.test, "atomic-latency") == 0) return fetch_and_add;
  require(strcmp(twin.test, "put-rate") == 0 || strcmp(twin.test, "get-rate") == 0,
          "checking the test's name");
  return flood;
}

static void on_peer_error(void* unused, ucp_ep_h failed, ucs_status_t status) {
  (void)unused, (void)failed, (void)status;  // The operations report it.
}

static void open_worker(void) {
  ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_RMA};
  if (chosen_test() == fetch_and_add) features.features |= UCP_FEATURE_AMO64;
  if (twin.like_jfabric) features.features |= UCP_FEATURE_WAKEUP;
  check(ucp_init(&features, NULL, &context), "ucp_init");
  ucp_worker_params_t threads = {
      .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
      .thread_mode = twin.like_jfabric ? UCS_THREAD_MODE_SERIALIZED : UCS_THREAD_MODE_SINGLE};
  check(ucp_worker_create(context, &threads, &worker), "ucp_worker_create");

  ucp_mem_map_params_t allocate = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
      .length = twin.size,
      .flags = UCP_MEM_MAP_ALLOCATE};
  check(ucp_mem_map(context, &allocate, &memory), "ucp_mem_map");
  ucp_mem_attr_t where = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
  check(ucp_mem_query(memory, &where), "ucp_mem_query");
  bytes = where.address;
}

static void meet_peer(void) {
  struct introduction mine = {.address = (uintptr_t)bytes};
  ucp_address_t* address;
  void* packed;
  size_t address_length, key_length;
  check(ucp_worker_get_address(worker, &address, &address_length), "ucp_worker_get_address");
  check(ucp_rkey_pack(context, memory, &packed, &key_length), "ucp_rkey_pack");
  require(address_length <= sizeof mine.worker && key_length <= sizeof mine.key, "packing");
  memcpy(mine.worker, address, address_length);
  memcpy(mine.key, packed, key_length);
  twin_swap(&twin, &mine, &theirs, sizeof mine);

  ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                            .address = (ucp_address_t*)theirs.worker,
                            .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                            .err_handler = {on_peer_error, NULL}};
  if (twin.like_jfabric) {
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
  }
  check(ucp_ep_create(worker, &params, &ep), "ucp_ep_create");
  check(ucp_ep_rkey_unpack(ep, theirs.key, &key), "ucp_ep_rkey_unpack");
}

int main(int argc, char** argv) {
  twin = twin_start(argc, argv);
  open_worker();
  meet_peer();
  twin_measure(&twin, chosen_test(), progress);

  ucp_rkey_destroy(key);
  ucp_worker_destroy(worker);
  ucp_mem_unmap(context, memory);
  ucp_cleanup(context);
  return twin_finish(&twin);
}
