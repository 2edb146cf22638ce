// An opened provider, and the memory that is registered with it. Thread-safe.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>
#include <vector>

#include "library.h"
#include "rxm.h"

namespace jfabric::ofi {

// A fabric with one domain. Shared by the endpoints on it, since those may outlive their Domain.
class FabricDomain {
 public:
  FabricDomain() = default;
  FabricDomain(const FabricDomain&) = delete;
  FabricDomain& operator=(const FabricDomain&) = delete;
  ~FabricDomain();

  int open(fi_info* info, bool hooks_rxm);

  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;

 private:
  RxmCore core_;
};

// Where memory must be registered for a port that needs registrations of its own.
struct MrScope {
  fid_domain* domain = nullptr;
  fid_ep* endpoint = nullptr;
};

class Domain;

class Memory {
 public:
  Memory(Domain& domain, void* address, size_t length, bool writable, fi_hmem_iface kind,
         int gpu = 0)
      : domain(domain), range_{address, length}, writable_(writable), kind_(kind), gpu_(gpu) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  // Registers once for all ports.
  int share(fid_domain* owner);
  // Registers for one port, or undoes that.
  int bind(const MrScope& scope);
  void unbind(const MrScope& scope);

  void* descriptor(const MrScope& scope) {
    return bound_descriptors_ ? fi_mr_desc(at(scope)) : shared_descriptor_;
  }
  uint64_t key(const MrScope& scope) { return fi_mr_key(at(scope)); }
  bool on_device() const { return kind_ != FI_HMEM_SYSTEM; }

  Domain& domain;

 private:
  int register_at(const MrScope& scope, fid_mr*& region);
  fid_mr* at(const MrScope& scope);

  const iovec range_;
  const bool writable_;
  const fi_hmem_iface kind_;
  const int gpu_;
  fid_mr* shared_ = nullptr;
  void* shared_descriptor_ = nullptr;
  std::atomic<bool> bound_descriptors_{false};
  std::mutex mutex_;
  std::vector<std::pair<const MrScope*, fid_mr*>> bindings_;
};

class Domain {
 public:
  Domain(Info info, int32_t quirks);

  int open();

  const fi_info& info() const { return *info_; }
  int32_t quirks() const { return quirks_; }
  bool has(int32_t quirk) const { return (quirks_ & quirk) != 0; }
  bool needs(int mr_mode) const { return (info_->domain_attr->mr_mode & mr_mode) != 0; }
  // The size of the area behind every receive; 0 if there is none.
  size_t overflow_bytes() const { return overflow_bytes_; }
  // Null if every port opens its own.
  const std::shared_ptr<FabricDomain>& fabric_domain() const { return fabric_domain_; }
  uint64_t tag_bits() const;
  uint64_t next_key();

  int add(Memory& memory);
  void remove(Memory& memory);
  // Makes present and future memory known at a port, if the domain's registration does not.
  int add(const MrScope& scope);
  void remove(const MrScope& scope);

 private:
  bool registers_per_port() const { return fabric_domain_ == nullptr || needs(FI_MR_ENDPOINT); }

  const Info info_;
  const int32_t quirks_;
  size_t overflow_bytes_ = 0;
  std::shared_ptr<FabricDomain> fabric_domain_;
  std::atomic<uint64_t> keys_;
  std::mutex mutex_;
  std::unordered_set<Memory*> memories_;
  std::unordered_set<const MrScope*> scopes_;
};

}  // namespace jfabric::ofi
