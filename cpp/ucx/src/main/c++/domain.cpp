// The UCP context, and the memory that it registers.
#include "domain.h"

#include <atomic>
#include <string>

#include "handles.h"
#include "jfabric/ucx.h"
#include "log_capture.h"
#include "thread_state.h"

using namespace jfabric::ucx;

namespace {

constexpr uint64_t kFeatures = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                               UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP | UCP_FEATURE_STREAM |
                               UCP_FEATURE_AM;

// In the order of io.jfabric.MemoryType.
constexpr ucs_memory_type_t kMemoryTypes[] = {UCS_MEMORY_TYPE_HOST, UCS_MEMORY_TYPE_CUDA,
                                              UCS_MEMORY_TYPE_ROCM};

std::atomic<size_t> request_size;

// UCX takes the request for a reply to a put, get or atomic operation from its pool, and fills only
// part of it. If the endpoint then breaks, it takes what else stands there for memory to release.
void clean_request(void* end) {
  std::memset(static_cast<char*>(end) - request_size, 0, request_size);
}

// A name that this version does not know is passed over: 1.13 would not even tell.
void configure(ucp_config_t* config, std::string_view settings) {
  while (!settings.empty()) {
    std::string_view line = settings.substr(0, settings.find('\n'));
    settings.remove_prefix(std::min(line.size() + 1, settings.size()));
    size_t equals = line.find('=');
    std::string name(line.substr(0, equals));
    std::string value(line.substr(equals + 1));
    ucp_config_modify(config, name.c_str(), value.c_str());
  }
}

int64_t map(int64_t domain, ucp_mem_map_params_t& params) {
  LogCapture log;
  ucp_context_h context = pointer<Domain>(domain)->context;
  params.field_mask |= UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
  WithoutCudaContext unbound(pointer<Domain>(domain)->cuda != nullptr &&
                             params.memory_type == UCS_MEMORY_TYPE_HOST);
  ucp_mem_h handle;
  ucs_status_t status = ucp_mem_map(context, &params, &handle);
  if (status != UCS_OK) return status;
  uint32_t attributes = UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FIELD_MEMH;
  // The inline path ignores the stated type, and would read a device's memory with the CPU.
  if (params.memory_type != UCS_MEMORY_TYPE_HOST) attributes |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  return handle_of(new Memory{context, handle, params.memory_type, attributes});
}

}  // namespace

int64_t jf_ucx_domain_open(const char* settings, const char* tcp_interface, int32_t max_fragment,
                           int64_t cuda, bool knows_requests) {
  LogCapture log;
  if (cuda != 0) pointer<CudaContext>(cuda)->bind_thread();
  ucp_config_t* config;
  ucs_status_t status = ucp_config_read(nullptr, nullptr, &config);
  if (status != UCS_OK) return status;
  ucp_params_t params{};
  params.field_mask =
      UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED | UCP_PARAM_FIELD_REQUEST_INIT;
  params.request_init = clean_request;
  params.features = kFeatures;
  params.mt_workers_shared = 1;
  ucp_context_h context = nullptr;
  configure(config, settings);
  bool is_tcp = *tcp_interface != 0;
  thread_state().only_interface = is_tcp ? tcp_interface : nullptr;
  status = ucp_init(&params, config, &context);
  thread_state().only_interface = nullptr;
  ucp_config_release(config);
  if (status != UCS_OK) return status;

  ucp_context_attr_t attributes{};
  attributes.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE;
  status = ucp_context_query(context, &attributes);
  if (status != UCS_OK) {
    ucp_cleanup(context);
    return status;
  }
  request_size = attributes.request_size;
  return handle_of(new Domain{context, attributes.request_size, is_tcp,
                              static_cast<size_t>(max_fragment), pointer<CudaContext>(cuda),
                              knows_requests});
}

void jf_ucx_domain_close(int64_t handle) {
  LogCapture log;
  Domain* domain = pointer<Domain>(handle);
  ucp_cleanup(domain->context);
  delete domain;
}

int64_t jf_ucx_memory_register(int64_t domain, int64_t address, int64_t length, bool writable,
                               int32_t type) {
  ucp_mem_map_params_t params{};
  params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_PROT;
  params.address = pointer(address);
  params.length = length;
  params.memory_type = kMemoryTypes[type];
  params.prot = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ;
  if (writable) params.prot |= UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_WRITE;
  return map(domain, params);
}

int64_t jf_ucx_memory_allocate(int64_t domain, int64_t length) {
  ucp_mem_map_params_t params{};
  params.field_mask = UCP_MEM_MAP_PARAM_FIELD_FLAGS;
  params.flags = UCP_MEM_MAP_ALLOCATE;
  params.length = length;
  params.memory_type = UCS_MEMORY_TYPE_HOST;
  return map(domain, params);
}

int64_t jf_ucx_memory_address(int64_t memory) {
  ucp_mem_attr_t attributes{};
  attributes.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS;
  ucs_status_t status = ucp_mem_query(pointer<Memory>(memory)->handle, &attributes);
  return status == UCS_OK ? handle_of(attributes.address) : int64_t{status};
}

int32_t jf_ucx_memory_pack_key(int64_t handle, int8_t* out, int32_t capacity) {
  LogCapture log;
  const Memory* memory = pointer<Memory>(handle);
  void* packed;
  size_t size;
  ucs_status_t status = ucp_rkey_pack(memory->context, memory->handle, &packed, &size);
  if (status != UCS_OK) return status;
  int32_t length = copy_out({static_cast<const char*>(packed), size}, out, capacity);
  ucp_rkey_buffer_release(packed);
  return length;
}

void jf_ucx_memory_close(int64_t handle) {
  Memory* memory = pointer<Memory>(handle);
  ucp_mem_unmap(memory->context, memory->handle);
  delete memory;
}
