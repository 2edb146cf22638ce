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

  // Takes the JF_OFI_ bits of its domain.
  int open(fi_info* info, int32_t quirks);

  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;

 private:
  RxmCore core_;
};

// A place where all memory is registered: a domain, or an endpoint if the provider demands that.
struct MrScope {
  fid_domain* domain = nullptr;
  fid_ep* endpoint = nullptr;
  // If not null, it is held to register, and by the scope's port around each call.
  std::mutex* lock = nullptr;
  // Its place in the table of each Memory. The first domain has 0.
  size_t index = 0;
};

class Domain;

// Its registrations change under the domain's mutex. A port reads its own without a lock: that one
// is made before the port gets the memory, and never moves.
class Memory {
 public:
  Memory(Domain& domain, void* address, size_t length, bool writable, fi_hmem_iface kind,
         int gpu = 0);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  int bind(const MrScope& scope);
  // Does nothing unless it is bound there.
  void unbind(const MrScope& scope);

  void* descriptor(const MrScope& scope) {
    return has_descriptors_ ? fi_mr_desc(at(scope)) : nullptr;
  }
  uint64_t key(const MrScope& scope) { return fi_mr_key(at(scope)); }
  bool on_device() const { return kind_ != FI_HMEM_SYSTEM; }

  Domain& domain;

 private:
  struct Table {
    static constexpr size_t kSize = 16;

    fid_mr* regions[kSize] = {};
    std::unique_ptr<Table> next;
  };

  int register_at(const MrScope& scope, fid_mr*& region);

  fid_mr*& at(const MrScope& scope) {
    Table* table = &table_;
    size_t index = scope.index;
    for (; index >= Table::kSize; index -= Table::kSize) {
      if (table->next == nullptr) table->next = std::make_unique<Table>();
      table = table->next.get();
    }
    return table->regions[index];
  }

  const iovec range_;
  const bool writable_;
  const fi_hmem_iface kind_;
  const int gpu_;
  const bool has_descriptors_;
  Table table_;
};

class Domain {
 public:
  Domain(Info info, int32_t quirks);

  int open();

  const fi_info& info() const { return *info_; }
  int32_t quirks() const { return quirks_; }
  bool has(int32_t quirk) const { return (quirks_ & quirk) != 0; }
  bool needs(int mr_mode) const { return (info_->domain_attr->mr_mode & mr_mode) != 0; }
  // The area behind every receive; empty if there is none.
  const iovec& overflow() const { return overflow_; }
  size_t overflow_bytes() const { return overflow_.iov_len; }
  uint64_t tag_bits() const;
  uint64_t next_key();

  // The first domain, which lasts as long as this object; null if a new port must open its own.
  std::shared_ptr<FabricDomain> domain_for_port();
  bool has_first_domain() const { return first_ != nullptr; }

  int add(Memory& memory);
  void remove(Memory& memory);
  // Makes present and future memory known at a port, and gives the scope its index.
  int add(MrScope& scope);
  void remove(const MrScope& scope);

 private:
  const Info info_;
  const int32_t quirks_;
  iovec overflow_{};
  std::shared_ptr<FabricDomain> first_;
  MrScope first_scope_;
  std::atomic<uint64_t> keys_;
  std::mutex mutex_;
  std::unordered_set<Memory*> memories_;
  // By their index; null where one was removed.
  std::vector<const MrScope*> scopes_;
};

}  // namespace jfabric::ofi
