// What is installed, and which devices it finds.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <ifaddrs.h>
#include <uct/api/uct.h>

#include <string>
#include <vector>

#include "handles.h"
#include "jfabric/ucx.h"
#include "log_capture.h"

using namespace jfabric::ucx;

namespace {

void list_domain(uct_component_h component, const char* name, std::string& lines) {
  uct_md_config_t* config;
  if (uct_md_config_read(component, nullptr, nullptr, &config) != UCS_OK) return;
  uct_md_h domain;
  ucs_status_t status = uct_md_open(component, name, config, &domain);
  uct_config_release(config);
  if (status != UCS_OK) return;
  uct_tl_resource_desc_t* devices;
  unsigned count;
  if (uct_md_query_tl_resources(domain, &devices, &count) == UCS_OK) {
    for (unsigned i = 0; i < count; i++) {
      lines.append(devices[i].tl_name).append(" ").append(devices[i].dev_name).append("\n");
    }
    uct_release_tl_resource_list(devices);
  }
  uct_md_close(domain);
}

void list_component(uct_component_h component, std::string_view wanted, std::string& lines) {
  uct_component_attr_t attributes{};
  attributes.field_mask =
      UCT_COMPONENT_ATTR_FIELD_NAME | UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
  if (uct_component_query(component, &attributes) != UCS_OK || wanted != attributes.name) return;
  std::vector<uct_md_resource_desc_t> domains(attributes.md_resource_count);
  attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
  attributes.md_resources = domains.data();
  if (domains.empty() || uct_component_query(component, &attributes) != UCS_OK) return;
  for (const uct_md_resource_desc_t& domain : domains) {
    list_domain(component, domain.md_name, lines);
  }
}

}  // namespace

int32_t jf_ucx_library_version() {
  unsigned major, minor, release;
  ucp_get_version(&major, &minor, &release);
  return static_cast<int32_t>(major << 16 | minor << 8 | release);
}

int32_t jf_ucx_library_path(int8_t* out, int32_t capacity) {
  Dl_info library;
  bool found = dladdr(ucp_get_version_string(), &library) != 0 && library.dli_fname != nullptr;
  return copy_out(found ? library.dli_fname : "", out, capacity);
}

int32_t jf_ucx_status_text(int32_t status, int8_t* out, int32_t capacity) {
  return copy_out(ucs_status_string(static_cast<ucs_status_t>(status)), out, capacity);
}

int32_t jf_ucx_devices(const char* component, int8_t* out, int32_t capacity) {
  LogCapture log;
  uct_component_h* components;
  unsigned count;
  ucs_status_t status = uct_query_components(&components, &count);
  if (status != UCS_OK) return status;
  std::string lines;
  for (unsigned i = 0; i < count; i++) {
    list_component(components[i], component, lines);
  }
  uct_release_component_list(components);
  return copy_out(lines, out, capacity);
}

int32_t jf_ucx_addresses(int8_t* out, int32_t capacity) {
  ifaddrs* all;
  if (getifaddrs(&all) != 0) return UCS_ERR_IO_ERROR;
  std::string lines;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* address = entry->ifa_addr;
    const void* ip = nullptr;
    if (address != nullptr && address->sa_family == AF_INET) {
      ip = &reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    } else if (address != nullptr && address->sa_family == AF_INET6) {
      ip = &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
    }
    char text[INET6_ADDRSTRLEN];
    if (ip != nullptr && inet_ntop(address->sa_family, ip, text, sizeof(text)) != nullptr) {
      lines.append(entry->ifa_name).append(" ").append(text).append("\n");
    }
  }
  freeifaddrs(all);
  return copy_out(lines, out, capacity);
}
