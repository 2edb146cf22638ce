#include "cuda_context.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "handles.h"
#include "jfabric/ucx.h"

namespace jfabric::ucx {
namespace {

constexpr int kSuccess = 0;
constexpr int kDeviceOrdinalAttribute = 9;

// Declared here, so that building takes no CUDA toolkit.
struct Driver {
  int (*init)(unsigned flags);
  int (*get_device)(int* device, int number);
  int (*retain_primary)(void** context, int device);
  int (*get_current)(void** context);
  int (*push)(void* context);
  int (*pop)(void** context);
  int (*get_attribute)(void* value, int attribute, uint64_t address);
  int (*error_name)(int error, const char** name);

  bool loaded = false;

  Driver() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    auto find = [library](auto& function, const char* name) {
      function =
          reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
      return function != nullptr;
    };
    loaded = library != nullptr && find(init, "cuInit") && find(get_device, "cuDeviceGet") &&
             find(retain_primary, "cuDevicePrimaryCtxRetain") &&
             find(get_current, "cuCtxGetCurrent") && find(push, "cuCtxPushCurrent_v2") &&
             find(pop, "cuCtxPopCurrent_v2") && find(get_attribute, "cuPointerGetAttribute") &&
             find(error_name, "cuGetErrorName");
  }
};

const Driver& driver() {
  static const Driver instance;
  return instance;
}

bool has_context() {
  void* current = nullptr;
  return driver().get_current(&current) == kSuccess && current != nullptr;
}

}  // namespace

void CudaContext::bind_thread() const {
  if (!has_context()) driver().push(context);
}

bool CudaContext::holds(uint64_t address) const {
  int owner = -1;
  return driver().get_attribute(&owner, kDeviceOrdinalAttribute, address) == kSuccess &&
         owner == number;
}

WithoutCudaContext::WithoutCudaContext(bool needed) {
  void* context;
  while (needed && has_context() && driver().pop(&context) == kSuccess) stack_.push_back(context);
}

WithoutCudaContext::~WithoutCudaContext() {
  for (; !stack_.empty(); stack_.pop_back()) driver().push(stack_.back());
}

}  // namespace jfabric::ucx

using namespace jfabric::ucx;

int64_t jf_ucx_cuda_open(int32_t number) {
  // Never freed: a port may be in use while the process exits.
  static auto* contexts = new std::map<int, CudaContext>;
  static std::mutex mutex;
  const Driver& cuda = driver();
  if (!cuda.loaded) return 0;
  std::lock_guard lock(mutex);
  if (contexts->count(number) == 0) {
    int device;
    void* context;
    int error = cuda.init(0);
    if (error == kSuccess) error = cuda.get_device(&device, number);
    if (error == kSuccess) error = cuda.retain_primary(&context, device);
    if (error != kSuccess) return -error;
    contexts->emplace(number, CudaContext{context, number});
  }
  return handle_of(&contexts->at(number));
}

int32_t jf_ucx_cuda_error_name(int32_t error, int8_t* out, int32_t capacity) {
  const char* name;
  return copy_out(driver().error_name(error, &name) == kSuccess ? name : "unknown", out, capacity);
}

bool jf_ucx_cuda_holds(int64_t cuda, int64_t address) {
  pointer<CudaContext>(cuda)->bind_thread();
  return pointer<CudaContext>(cuda)->holds(address);
}
