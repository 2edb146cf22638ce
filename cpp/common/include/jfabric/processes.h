// What has become of another process of this PID namespace. Any thread may call these.
#pragma once

#include <dirent.h>
#include <signal.h>

#include <cerrno>
#include <fstream>
#include <string>

namespace jfabric {

// The letter in a `stat` of /proc. It follows the name, which may hold brackets and line ends.
inline char state_in(const std::string& folder) {
  std::string text;
  std::getline(std::ifstream(folder + "/stat"), text, '\0');
  size_t name_end = text.rfind(") ");
  return name_end == std::string::npos ? '?' : text[name_end + 2];
}

inline bool has_died(pid_t process) {
  return (kill(process, 0) != 0 && errno == ESRCH) ||
         state_in("/proc/" + std::to_string(process)) == 'Z';
}

// Whether one of its threads is stopped or waits for a disk, and so may carry on much later.
inline bool is_held_up(pid_t process) {
  std::string threads = "/proc/" + std::to_string(process) + "/task/";
  DIR* folder = opendir(threads.c_str());
  if (folder == nullptr) return false;
  bool held_up = false;
  while (const dirent* entry = readdir(folder)) {
    char state = entry->d_name[0] == '.' ? '?' : state_in(threads + entry->d_name);
    held_up |= state == 'T' || state == 't' || state == 'D';
  }
  closedir(folder);
  return held_up;
}

}  // namespace jfabric
