#include "jfabric/boot.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>

#include "jfabric/c_locale.h"

namespace {

struct SavedSignals {
  struct sigaction actions[NSIG];
  bool known[NSIG];
};

// The JDK installs some handlers lazily, on any thread: NIO's, which interrupts a blocked call, and
// those of sun.misc.Signal. Taking one away again would let its signal kill the process.
bool belongs_to_jdk(const struct sigaction& action) {
  Dl_info where;
  if (dladdr(reinterpret_cast<void*>(action.sa_handler), &where) == 0) return false;
  const char* file = where.dli_fname == nullptr ? nullptr : strrchr(where.dli_fname, '/');
  if (file == nullptr) return false;
  for (const char* library : {"/libjvm.so", "/libjava.so", "/libnio.so", "/libnet.so"}) {
    if (strcmp(file, library) == 0) return true;
  }
  return false;
}

}  // namespace

// setenv frees the old array, which another thread's getenv may be reading. So this publishes a new
// array, and frees neither. Each names its predecessor below its start, for leak checkers.
int32_t jf_setenv_if_unset(const char* name, const char* value) {
  for (;;) {
    char** old = __atomic_load_n(&environ, __ATOMIC_ACQUIRE);
    if (getenv(name) != nullptr) return 0;
    size_t count = 0;
    while (old != nullptr && old[count] != nullptr) count++;
    size_t text_size = strlen(name) + strlen(value) + sizeof("=");
    auto** block = static_cast<char**>(calloc(1, (count + 3) * sizeof(char*) + text_size));
    if (block == nullptr) return -ENOMEM;
    block[0] = reinterpret_cast<char*>(old);
    char** fresh = block + 1;
    std::copy_n(old, count, fresh);
    fresh[count] = reinterpret_cast<char*>(fresh + count + 2);
    snprintf(fresh[count], text_size, "%s=%s", name, value);
    if (__sync_bool_compare_and_swap(&environ, old, fresh)) return 1;
    free(block);
  }
}

int64_t jf_locale_use_c() { return reinterpret_cast<intptr_t>(jfabric::CLocale::enter()); }

void jf_locale_restore(int64_t outer) { uselocale(reinterpret_cast<locale_t>(outer)); }

int32_t jf_load_installed(const char* name) { return dlopen(name, RTLD_LAZY) != nullptr; }

int64_t jf_signals_save() {
  auto* saved = new (std::nothrow) SavedSignals{};
  if (saved == nullptr) return 0;
  for (int number = 1; number < NSIG; number++) {
    saved->known[number] = sigaction(number, nullptr, &saved->actions[number]) == 0;
  }
  return reinterpret_cast<intptr_t>(saved);
}

int32_t jf_signals_restore(int64_t handle) {
  auto* saved = reinterpret_cast<SavedSignals*>(handle);
  int32_t restored = 0;
  for (int number = 1; number < NSIG; number++) {
    struct sigaction current;
    if (!saved->known[number] || sigaction(number, nullptr, &current) != 0) continue;
    if (current.sa_handler == saved->actions[number].sa_handler || belongs_to_jdk(current))
      continue;
    if (sigaction(number, &saved->actions[number], nullptr) == 0) restored++;
  }
  delete saved;
  return restored;
}
