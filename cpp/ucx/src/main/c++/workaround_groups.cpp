// Installs each group of workarounds once for the process.
#include <algorithm>
#include <mutex>
#include <string_view>

#include "handles.h"
#include "jfabric/first_copy.h"
#include "jfabric/ucx.h"
#include "workarounds.h"

namespace jfabric::ucx {
namespace {

struct Group {
  std::string_view name;
  void (*plan)(RedirectionGroup&);
  std::string_view needs[2] = {};
  bool installed = false;
};

Group groups[] = {{"progress", plan_progress},
                  {"endpoints", plan_endpoints},
                  {"messages", plan_messages},
                  {"atomics", plan_atomics},
                  {"sockets", plan_sockets},
                  {"listener", plan_listener, {"sockets"}},
                  {"tcp", plan_tcp, {"sockets", "endpoints"}},
                  {"binding", plan_binding},
                  {"shm", plan_shm},
                  {"keys", plan_keys}};

std::mutex mutex;

Group* find(std::string_view name) {
  Group* found = std::find_if(std::begin(groups), std::end(groups),
                              [=](const Group& group) { return group.name == name; });
  return found == std::end(groups) ? nullptr : found;
}

std::string obstacle_of(Group& group, bool install) {
  if (group.installed) return "";
  RedirectionGroup redirections("UCX");
  group.plan(redirections);
  for (std::string_view name : group.needs) {
    if (Group* needed = find(name); needed != nullptr && redirections.obstacle().empty()) {
      redirections.refuse(obstacle_of(*needed, install));
    }
  }
  group.installed = install && redirections.install();
  if (group.installed && group.plan == plan_sockets) keep_spare_descriptor();
  return redirections.obstacle();
}

int32_t prepare(const char* name, bool install, int8_t* out, int32_t capacity) {
  std::lock_guard lock(mutex);
  Group* group = find(name);
  if (group == nullptr) return UCS_ERR_NO_ELEM;
  return copy_out(obstacle_of(*group, install), out, capacity);
}

bool is_installed_here(const char* name) {
  std::lock_guard lock(mutex);
  return find(name)->installed;
}

}  // namespace

bool is_installed(const char* name) { return in_first_copy(is_installed_here)(name); }

}  // namespace jfabric::ucx

int32_t jf_ucx_workaround(const char* name, bool install, int8_t* out, int32_t capacity) {
  return jfabric::in_first_copy(jfabric::ucx::prepare)(name, install, out, capacity);
}
