#include "domain.h"

#include <rdma/fi_errno.h>
#include <sys/random.h>

#include <algorithm>
#include <cstring>

#include "jfabric/ofi.h"
#include "signals.h"
#include "workarounds.h"

namespace jfabric::ofi {
namespace {

constexpr int kKeyAttempts = 64;

// Keys start anywhere, so that a key of an earlier process or domain fits nothing here.
uint64_t first_key() {
  uint64_t key = 0;
  return getrandom(&key, sizeof key, GRND_NONBLOCK) == sizeof key ? key : 0;
}

std::unique_lock<std::mutex> keep_port_out(const MrScope& scope) {
  return scope.lock != nullptr ? std::unique_lock(*scope.lock) : std::unique_lock<std::mutex>();
}

}  // namespace

int FabricDomain::open(fi_info* info, int32_t quirks) {
  int result = 0;
  auto open_fabric = [&] { result = fi_fabric(info->fabric_attr, &fabric, &core_); };
  if (quirks & JF_OFI_NO_SIGNAL_HANDLERS) {
    without_signal_handlers(open_fabric);
  } else {
    open_fabric();
  }
  if (check("fi_fabric", result) < 0) {
    fabric = nullptr;
    return result;
  }
  if ((quirks & JF_OFI_HOOK_RXM) && !core_.hook(fabric)) return unknown_layout();
  result = check("fi_domain", fi_domain(fabric, info, &domain, nullptr));
  if (result < 0) domain = nullptr;
  return result;
}

FabricDomain::~FabricDomain() {
  // A domain that is still busy refers to its fabric.
  if (domain == nullptr || fi_close(&domain->fid) == 0) close_fid(fabric);
}

Memory::Memory(Domain& domain, void* address, size_t length, bool writable, fi_hmem_iface kind,
               int gpu)
    : domain(domain),
      range_{address, length},
      writable_(writable),
      kind_(kind),
      gpu_(gpu),
      has_descriptors_(domain.has_first_domain() || domain.needs(FI_MR_LOCAL) || on_device()) {}

int Memory::bind(const MrScope& scope) {
  auto lock = keep_port_out(scope);
  return register_at(scope, at(scope));
}

void Memory::unbind(const MrScope& scope) {
  auto lock = keep_port_out(scope);
  close_fid(at(scope));
}

int Memory::register_at(const MrScope& scope, fid_mr*& region) {
  fi_mr_attr attributes{};
  attributes.mr_iov = &range_;
  attributes.iov_count = 1;
  attributes.access = FI_SEND | FI_WRITE | FI_REMOTE_READ;
  if (writable_) attributes.access |= FI_RECV | FI_READ | FI_REMOTE_WRITE;
  attributes.iface = kind_;
  if (kind_ == FI_HMEM_CUDA) attributes.device.cuda = gpu_;
  fid_mr* made = nullptr;
  int result = -FI_ENOKEY;
  for (int attempt = 0; result == -FI_ENOKEY && attempt < kKeyAttempts; attempt++) {
    attributes.requested_key = domain.needs(FI_MR_PROV_KEY) ? 0 : domain.next_key();
    result = check("fi_mr_regattr", fi_mr_regattr(scope.domain, &attributes, 0, &made));
  }
  if (result < 0) return result;
  if (domain.needs(FI_MR_ENDPOINT)) {
    result = check("fi_mr_bind", fi_mr_bind(made, &scope.endpoint->fid, 0));
    if (result == 0) result = check("fi_mr_enable", fi_mr_enable(made));
    if (result < 0) close_fid(made);
  }
  region = made;
  return result;
}

Domain::Domain(Info info, int32_t quirks)
    : info_(std::move(info)), quirks_(quirks), keys_(first_key()) {}

int Domain::open() {
  if (has(JF_OFI_OVERFLOW_AREA)) {
    overflow_ = workarounds.overflow_area();
    if (overflow_.iov_len == 0) return check("mmap", -FI_ENOMEM);
  }
  if (has(JF_OFI_DOMAIN_PER_PORT) && !has(JF_OFI_KEEP_FIRST_DOMAIN)) return 0;
  first_ = std::make_shared<FabricDomain>();
  int result = first_->open(info_.get(), quirks_);
  first_scope_.domain = first_->domain;
  if (!needs(FI_MR_ENDPOINT)) scopes_.push_back(&first_scope_);
  return result;
}

std::shared_ptr<FabricDomain> Domain::domain_for_port() {
  std::lock_guard lock(mutex_);
  return has(JF_OFI_DOMAIN_PER_PORT) && first_.use_count() > 1 ? nullptr : first_;
}

uint64_t Domain::tag_bits() const {
  // The format's leading zeros are the bits that the provider ignores or uses itself.
  uint64_t format = info_->ep_attr->mem_tag_format;
  return format == 0 ? UINT64_MAX : UINT64_MAX >> __builtin_clzll(format);
}

uint64_t Domain::next_key() {
  // Without the top bit: rxm keeps it for itself in short keys, and all ones means "no key".
  size_t bytes = std::clamp<size_t>(info_->domain_attr->mr_key_size, 1, sizeof(uint64_t));
  return keys_++ & (UINT64_MAX >> (65 - 8 * bytes));
}

int Domain::add(Memory& memory) {
  std::unique_lock lock(mutex_);
  memories_.insert(&memory);
  for (const MrScope* scope : scopes_) {
    int result = scope == nullptr ? 0 : memory.bind(*scope);
    if (result < 0) {
      lock.unlock();
      remove(memory);
      return result;
    }
  }
  return 0;
}

void Domain::remove(Memory& memory) {
  std::lock_guard lock(mutex_);
  memories_.erase(&memory);
  for (const MrScope* scope : scopes_) {
    if (scope != nullptr) memory.unbind(*scope);
  }
}

int Domain::add(MrScope& scope) {
  if (scope.domain == first_scope_.domain && !needs(FI_MR_ENDPOINT)) return 0;
  std::lock_guard lock(mutex_);
  scope.index = std::find(scopes_.begin(), scopes_.end(), nullptr) - scopes_.begin();
  scopes_.resize(std::max(scopes_.size(), scope.index + 1));
  scopes_[scope.index] = &scope;
  for (Memory* memory : memories_) {
    int result = memory->bind(scope);
    if (result < 0) return result;
  }
  return 0;
}

void Domain::remove(const MrScope& scope) {
  std::lock_guard lock(mutex_);
  if (scope.index >= scopes_.size() || scopes_[scope.index] != &scope) return;
  scopes_[scope.index] = nullptr;
  for (Memory* memory : memories_) memory->unbind(scope);
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int64_t jf_ofi_domain_open(const char* provider, int32_t abilities, const char* name,
                           const char* ip, int32_t quirks) {
  Info entries;
  int result = query(provider, abilities, entries);
  if (result < 0) return result;
  for (const fi_info* entry = entries.get(); entry != nullptr; entry = entry->next) {
    const char* entry_name = entry->domain_attr->name;
    if (entry_name == nullptr || strcmp(entry_name, name) != 0 ||
        strcmp(entry->fabric_attr->prov_name, provider) != 0 || ip_of(*entry) != ip) {
      continue;
    }
    Info chosen(fi_dupinfo(entry));
    if (chosen == nullptr) return check("fi_dupinfo", -FI_ENOMEM);
    auto domain = std::make_unique<Domain>(std::move(chosen), quirks);
    result = domain->open();
    return result < 0 ? result : to_handle(domain.release());
  }
  return check("fi_getinfo", -FI_ENODATA);
}

int32_t jf_ofi_domain_protocol(int64_t domain, int8_t* out, int32_t capacity) {
  const fi_info& info = from_handle<Domain>(domain)->info();
  return fill(std::string(info.fabric_attr->prov_name) + '/' +
                  std::to_string(info.ep_attr->protocol) + '.' +
                  std::to_string(info.ep_attr->protocol_version),
              out, capacity);
}

int64_t jf_ofi_domain_max_message(int64_t handle) {
  const Domain& domain = *from_handle<Domain>(handle);
  uint64_t limit = domain.overflow_bytes() > 0 ? domain.overflow_bytes() : INT64_MAX;
  return static_cast<int64_t>(std::min<uint64_t>(domain.info().ep_attr->max_msg_size, limit));
}

int64_t jf_ofi_domain_tag_bits(int64_t domain) {
  return static_cast<int64_t>(from_handle<Domain>(domain)->tag_bits());
}

int32_t jf_ofi_domain_max_parts(int64_t handle) {
  const Domain& domain = *from_handle<Domain>(handle);
  size_t receive = domain.info().rx_attr->iov_limit - (domain.overflow_bytes() > 0 ? 1 : 0);
  size_t both = std::min(receive, domain.info().tx_attr->iov_limit);
  return static_cast<int32_t>(std::clamp<size_t>(both, 1, JF_OFI_MAX_PARTS));
}

bool jf_ofi_domain_virtual_addresses(int64_t domain) {
  return from_handle<Domain>(domain)->needs(FI_MR_VIRT_ADDR);
}

void jf_ofi_domain_close(int64_t domain) { delete from_handle<Domain>(domain); }

int64_t jf_ofi_memory_register(int64_t handle, int64_t address, int64_t length, bool writable,
                               int32_t type, int32_t gpu) {
  constexpr fi_hmem_iface kKinds[] = {FI_HMEM_SYSTEM, FI_HMEM_CUDA, FI_HMEM_ROCR};
  Domain& domain = *from_handle<Domain>(handle);
  auto memory = std::make_unique<Memory>(domain, from_handle<void>(address), length, writable,
                                         kKinds[type], gpu);
  int result = domain.add(*memory);
  return result < 0 ? result : to_handle(memory.release());
}

void jf_ofi_memory_close(int64_t handle) {
  std::unique_ptr<Memory> memory(from_handle<Memory>(handle));
  memory->domain.remove(*memory);
}
