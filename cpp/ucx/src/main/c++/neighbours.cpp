#include "neighbours.h"

#include <signal.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <mutex>
#include <set>
#include <string>

namespace jfabric::ucx {
namespace {

struct Known {
  std::mutex mutex;
  std::set<pid_t> living;
  uint64_t deaths = 0;
};

// Never destroyed: threads go on running while the process exits.
Known& known() {
  static auto* all = new Known;
  return *all;
}

// The letter that follows the name in /proc, which may itself hold brackets and line ends.
char state_of(pid_t process) {
  std::string text;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), text, '\0');
  size_t name_end = text.rfind(") ");
  return name_end == std::string::npos ? '?' : text[name_end + 2];
}

}  // namespace

void note_neighbour(pid_t process) {
  std::lock_guard lock(known().mutex);
  if (process > 0 && process != getpid()) known().living.insert(process);
}

Neighbours look_at_neighbours(bool closely) {
  Known& all = known();
  std::lock_guard lock(all.mutex);
  bool any_stopped = false;
  for (auto process = all.living.begin(); process != all.living.end();) {
    char state = closely ? state_of(*process) : '?';
    any_stopped |= state == 'T' || state == 't';
    bool dead = state == 'Z' || (kill(*process, 0) != 0 && errno == ESRCH);
    all.deaths += dead ? 1 : 0;
    process = dead ? all.living.erase(process) : std::next(process);
  }
  return {all.deaths, any_stopped};
}

}  // namespace jfabric::ucx
