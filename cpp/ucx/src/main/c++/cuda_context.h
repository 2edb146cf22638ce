// CUDA's contexts, as far as UCX depends on them. The driver is loaded only when a GPU is asked
// for.
#pragma once

#include <cstdint>
#include <vector>

namespace jfabric::ucx {

// One GPU's primary context, the one that CUDA's runtime uses too. It lasts as long as the process.
struct CudaContext {
  // Gives the calling thread this context, unless it has one. Before 1.19, UCX can neither copy nor
  // unpack a key on a thread without, and aborts if that was to unpack a message.
  [[gnu::cold]] void bind_thread() const;

  // Whether an address is in an allocation of this GPU.
  bool holds(uint64_t address) const;

  void* context;
  int number;
};

// Takes the thread's contexts away for a while. Under one, UCX has CUDA lock all host memory that
// it registers, which fails for ranges that overlap, and for read-only ones.
class WithoutCudaContext {
 public:
  explicit WithoutCudaContext(bool needed);
  WithoutCudaContext(const WithoutCudaContext&) = delete;
  ~WithoutCudaContext();

 private:
  std::vector<void*> stack_;
};

}  // namespace jfabric::ucx
