#include "workarounds.h"

#include <rdma/fabric.h>

#include <algorithm>
#include <initializer_list>
#include <mutex>

#include "guarded_copy.h"
#include "jfabric/first_copy.h"
#include "jfabric/got.h"
#include "jfabric/ofi.h"
#include "overflow.h"
#include "spin_locks.h"

namespace jfabric::ofi {
namespace {

std::mutex mutex;
int32_t installed = 0;

// Each entry is written with the value that it has, so that no later write fails.
bool can_redirect_all(std::initializer_list<const char*> names) {
  dl_phdr_info library = got::library_at(reinterpret_cast<uintptr_t>(fi_version));
  return std::all_of(names.begin(), names.end(), [&](const char* name) {
    std::vector<uintptr_t> entries = got::entries(library, name);
    return !entries.empty() && std::all_of(entries.begin(), entries.end(), [&](uintptr_t entry) {
      return got::overwrite(library, entry, *reinterpret_cast<void**>(entry));
    });
  });
}

bool can_redirect(int32_t group) {
  std::lock_guard lock(mutex);
  if ((installed & group) != 0) return true;
  return group == JF_OFI_REDIRECT_TRUNCATION
             ? can_redirect_all({"memcpy", "recv", "recvmsg", "syscall"})
             : can_redirect_all({"pthread_spin_lock", "pthread_spin_unlock", "syscall"});
}

void redirect_once(int32_t group) {
  std::lock_guard lock(mutex);
  if ((installed & group) != 0) return;
  installed |= group;
  if (group == JF_OFI_REDIRECT_TRUNCATION) return redirect_overflow();
  redirect_spin_locks();
  redirect_copies();
}

const Workarounds kOwn{can_redirect,   redirect_once, own_overflow_area,
                       own_held_locks, own_get_error, note_segment_lock};

}  // namespace

const Workarounds& workarounds = *in_first_copy(&kOwn);

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

bool jf_ofi_can_redirect(int32_t group) { return workarounds.can_redirect(group); }

void jf_ofi_redirect(int32_t group) { workarounds.redirect(group); }
