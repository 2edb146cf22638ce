#include "foreign_writers.h"

#include <unistd.h>

#include <chrono>
#include <mutex>
#include <set>

#include "jfabric/first_copy.h"
#include "jfabric/processes.h"

namespace jfabric::ucx {
namespace {

struct Known {
  std::mutex mutex;
  std::set<pid_t> living;
  uint64_t deaths = 0;
  std::chrono::steady_clock::time_point next_look{};
};

// Never destroyed: threads go on running while the process exits.
Known& known_here() {
  static auto* all = new Known;
  return *all;
}

Known& known() { return in_first_copy(known_here)(); }

}  // namespace

void note_foreign_writer(pid_t process) {
  std::lock_guard lock(known().mutex);
  if (process > 0 && process != getpid()) known().living.insert(process);
}

uint64_t foreign_writer_deaths() {
  Known& all = known();
  std::lock_guard lock(all.mutex);
  auto now = std::chrono::steady_clock::now();
  if (now < all.next_look) return all.deaths;
  all.next_look = now + std::chrono::milliseconds(500);
  for (auto process = all.living.begin(); process != all.living.end();) {
    bool dead = has_died(*process);
    all.deaths += dead ? 1 : 0;
    process = dead ? all.living.erase(process) : std::next(process);
  }
  return all.deaths;
}

bool any_foreign_writer_lives() {
  std::lock_guard lock(known().mutex);
  return !known().living.empty();
}

}  // namespace jfabric::ucx
