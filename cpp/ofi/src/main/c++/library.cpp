#include "library.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netinet/in.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstring>

#include "jfabric/c_locale.h"
#include "jfabric/ofi.h"

namespace jfabric::ofi {
namespace {

// Not the headers' version, since structures grow from 1.19 on. Below 1.18, efa refuses atomics on
// device memory, and leaves the RDMA engine of its first adapters unused.
uint32_t api_version() { return std::min<uint32_t>(fi_version(), FI_VERSION(1, 18)); }

thread_local const char* failed_call = "";

uint64_t link_speed(const fi_info& entry) {
  return entry.nic != nullptr && entry.nic->link_attr != nullptr ? entry.nic->link_attr->speed : 0;
}

}  // namespace

int32_t fill(std::string_view text, int8_t* out, int32_t capacity) {
  std::copy_n(text.begin(), std::min<size_t>(text.size(), capacity), out);
  return static_cast<int32_t>(text.size());
}

int check(const char* call, int result) {
  if (result < 0) failed_call = call;
  return result;
}

int query(const char* provider, int32_t abilities, Info& entries) {
  Info hints(fi_allocinfo());
  if (hints == nullptr) return check("fi_allocinfo", -FI_ENOMEM);
  hints->fabric_attr->prov_name = strdup(provider);
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_TAGGED | FI_MSG;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  fi_domain_attr& domain = *hints->domain_attr;
  // Any thread registers memory while ports are in use.
  domain.threading = FI_THREAD_SAFE;
  domain.data_progress = FI_PROGRESS_MANUAL;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if (abilities & JF_OFI_CAN_RMA) {
    hints->caps |= FI_RMA;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  }
  if (abilities & JF_OFI_CAN_ATOMIC) hints->caps |= FI_ATOMIC;
  if (abilities & JF_OFI_CAN_DEVICE_MEMORY) {
    hints->caps |= FI_HMEM;
    domain.mr_mode |= FI_MR_HMEM;
  }
  // The first call defines the variables, by changing the case of their names.
  CLocale locale;
  fi_info* found = nullptr;
  int result =
      check("fi_getinfo", fi_getinfo(api_version(), nullptr, nullptr, 0, hints.get(), &found));
  if (result < 0) return result;
  entries.reset(found);
  // The flag was only a question. As a default it would make every send wait for its receiver.
  for (fi_info* entry = found; entry != nullptr; entry = entry->next) {
    entry->tx_attr->op_flags &= ~FI_DELIVERY_COMPLETE;
  }
  return 0;
}

std::string ip_of(const fi_info& entry) {
  char text[INET6_ADDRSTRLEN] = "";
  if (entry.src_addr != nullptr && entry.addr_format == FI_SOCKADDR_IN) {
    inet_ntop(AF_INET, &static_cast<sockaddr_in*>(entry.src_addr)->sin_addr, text, sizeof text);
  } else if (entry.src_addr != nullptr && entry.addr_format == FI_SOCKADDR_IN6) {
    inet_ntop(AF_INET6, &static_cast<sockaddr_in6*>(entry.src_addr)->sin6_addr, text, sizeof text);
  }
  return text;
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int32_t jf_ofi_library_version() { return static_cast<int32_t>(fi_version()); }

int32_t jf_ofi_library_path(int8_t* out, int32_t capacity) {
  Dl_info where;
  bool known = dladdr(reinterpret_cast<void*>(&fi_version), &where) != 0;
  return fill(known && where.dli_fname != nullptr ? where.dli_fname : "", out, capacity);
}

int32_t jf_ofi_error_text(int32_t code, int8_t* out, int32_t capacity) {
  jfabric::CLocale locale;
  return fill(fi_strerror(code), out, capacity);
}

int32_t jf_ofi_failed_call(int8_t* out, int32_t capacity) {
  return fill(failed_call, out, capacity);
}

int32_t jf_ofi_discover(const char* provider, int32_t abilities, int8_t* out, int32_t capacity) {
  Info entries;
  int result = query(provider, abilities, entries);
  if (result < 0 && result != -FI_ENODATA) return result;
  std::string lines;
  for (const fi_info* entry = entries.get(); entry != nullptr; entry = entry->next) {
    if (entry->domain_attr->name == nullptr) continue;
    lines += std::string(entry->fabric_attr->prov_name) + '\t' + entry->domain_attr->name + '\t' +
             ip_of(*entry) + '\t' + std::to_string(link_speed(*entry)) + '\n';
  }
  return fill(lines, out, capacity);
}
