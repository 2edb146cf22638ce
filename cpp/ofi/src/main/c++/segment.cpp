#include "segment.h"

#include <dirent.h>
#include <fcntl.h>
#include <rdma/fi_errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <set>

#include "jfabric/processes.h"
#include "library.h"

namespace jfabric::ofi {
namespace {

constexpr char kFolder[] = "/dev/shm/";
constexpr char kPrefix[] = "jfabric-ofi-";
// The provider takes an address with this scheme as it is.
constexpr char kScheme[] = "fi_ns://";
constexpr size_t kHeaderBytes = 4096;
constexpr uint64_t kSegmentBytes = 16 << 20;
constexpr uint64_t kPlentyBytes = 1 << 30;
constexpr int kLockChecks = 2000;

// The names to remove if the process exits with open ports. Never destroyed: threads go on running.
struct Owned {
  std::mutex mutex;
  std::set<std::string> paths;
};

Owned& owned() {
  static Owned* all = [] {
    atexit([] {
      std::lock_guard lock(owned().mutex);
      for (const std::string& path : owned().paths) unlink(path.c_str());
    });
    return new Owned;
  }();
  return *all;
}

uint64_t free_bytes() {
  struct statvfs space;
  if (statvfs(kFolder, &space) != 0) return 0;
  return space.f_blocks == 0 ? UINT64_MAX : uint64_t{space.f_bavail} * space.f_frsize;
}

std::string path_of(const std::string& address) {
  size_t scheme = address.find("://");
  return kFolder + address.substr(scheme == std::string::npos ? 0 : scheme + 3);
}

bool is_ours(const std::string& path) { return path.rfind(std::string(kFolder) + kPrefix, 0) == 0; }

pid_t maker_of(const std::string& path) {
  return is_ours(path) ? atoi(path.c_str() + sizeof kFolder - 1 + sizeof kPrefix - 1) : 0;
}

int open_file(const std::string& path) {
  return open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

// Removes one of our files unless its owner holds it; tells whether it is gone.
bool remove_if_unheld(const std::string& path) {
  int file = open_file(path);
  if (file < 0) return errno == ENOENT;
  bool unheld = flock(file, LOCK_EX | LOCK_NB) == 0;
  if (unheld) unlink(path.c_str());
  close(file);
  return unheld;
}

void sweep() {
  DIR* folder = opendir(kFolder);
  if (folder == nullptr) return;
  while (const dirent* entry = readdir(folder)) {
    std::string path = kFolder + std::string(entry->d_name);
    pid_t maker = maker_of(path);
    // A live process may be between making its file and locking it.
    if (maker > 0 && has_died(maker)) remove_if_unheld(path);
  }
  closedir(folder);
}

// The value differs between architectures.
int unlocked_value() {
  pthread_spinlock_t sample;
  pthread_spin_init(&sample, PTHREAD_PROCESS_PRIVATE);
  return sample;
}

}  // namespace

const int Segment::kUnlocked = unlocked_value();

std::string Segment::new_address() {
  static std::atomic<uint64_t> serial = std::chrono::system_clock::now().time_since_epoch().count();
  return kScheme + (kPrefix + std::to_string(getpid())) + '-' + std::to_string(serial++);
}

// shm_open ignores leading slashes.
std::string Segment::alias_of(const std::string& address) {
  return std::string(address).insert(sizeof kScheme - 1, "/");
}

int Segment::make_room() {
  sweep();
  return check("statvfs", free_bytes() < kSegmentBytes ? -FI_ENOSPC : 0);
}

Segment::~Segment() {
  withdraw();
  if (header_ != nullptr) munmap(header_, kHeaderBytes);
}

int Segment::own(const std::string& address) {
  path_ = path_of(address);
  held_file_ = open_file(path_);
  if (held_file_ < 0) return check("open", -errno);
  {
    std::lock_guard lock(owned().mutex);
    owned().paths.insert(path_);
  }
  struct stat status;
  if (flock(held_file_, LOCK_SH) != 0) return check("flock", -errno);
  if (fstat(held_file_, &status) != 0) return check("fstat", -errno);
  // The file is sparse, and touching a page for which there is no room raises SIGBUS.
  if (free_bytes() < kPlentyBytes) {
    int error = posix_fallocate(held_file_, 0, status.st_size);
    if (error != 0) return check("posix_fallocate", -error);
  }
  return map(held_file_);
}

int Segment::visit(const std::string& address, const Segment& ours) {
  path_ = path_of(address);
  if (path_.find('/', sizeof kFolder - 1) != std::string::npos) return check("open", -FI_EINVAL);
  int file = open_file(path_);
  if (file < 0) return check("open", -errno);
  struct stat status;
  bool whole = fstat(file, &status) == 0 && status.st_size >= static_cast<off_t>(kHeaderBytes);
  int result = whole ? map(file) : check("open", -FI_EINVAL);
  close(file);
  // The first byte is the version of the layout, which the provider does not compare.
  if (result == 0 && header_[0] != ours.header_[0]) return check("open", -EPROTO);
  return result;
}

void Segment::withdraw() {
  if (held_file_ < 0) return;
  unlink(path_.c_str());
  close(held_file_);
  held_file_ = -1;
  std::lock_guard lock(owned().mutex);
  owned().paths.erase(path_);
}

bool Segment::abandoned() const { return is_ours(path_) && remove_if_unheld(path_); }

bool Segment::owner_is_held_up() const {
  pid_t maker = maker_of(path_);
  return maker != getpid() && is_held_up(maker);
}

bool Segment::becomes_free(pthread_spinlock_t* lock) {
  for (int attempt = 0; attempt < kLockChecks; attempt++) {
    if (__atomic_load_n(lock, __ATOMIC_RELAXED) == kUnlocked) return true;
  }
  return false;
}

int Segment::map(int file) {
  void* start = mmap(nullptr, kHeaderBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) return check("mmap", -errno);
  header_ = static_cast<unsigned char*>(start);
  return 0;
}

}  // namespace jfabric::ofi
