#include "segment.h"

#include <dirent.h>
#include <fcntl.h>
#include <rdma/fi_errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

#include "jfabric/ofi.h"
#include "jfabric/processes.h"
#include "library.h"

namespace jfabric::ofi {
namespace {

constexpr char kFolder[] = "/dev/shm/";
constexpr char kPrefix[] = "jfabric-ofi-";
// The provider takes an address with this scheme as it is.
constexpr char kScheme[] = "fi_ns://";
constexpr uint64_t kSegmentBytes = 16 << 20;
constexpr uint64_t kPlentyBytes = 1 << 30;
// The provider uses the first 13 MiB.
constexpr uint64_t kAnnexBytes = 640 << 10;
static_assert(sizeof(ControlBlock) <= kAnnexBytes);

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

struct flock byte_at(uint32_t slot, short type) {
  struct flock range = {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = slot;
  range.l_len = 1;
  return range;
}

bool set_lock(int file, uint32_t slot, short type) {
  struct flock range = byte_at(slot, type);
  return fcntl(file, F_OFD_SETLK, &range) == 0;
}

}  // namespace

std::string Segment::new_address() {
  static std::atomic<uint64_t> serial = std::chrono::system_clock::now().time_since_epoch().count();
  return kScheme + (kPrefix + std::to_string(getpid())) + '-' + std::to_string(serial++);
}

// shm_open ignores leading slashes.
std::string Segment::alias_of(const std::string& address, size_t number) {
  return kScheme + std::string(number, '/') + path_of(address).substr(sizeof kFolder - 1);
}

int Segment::make_room() {
  sweep();
  return check("statvfs", free_bytes() < kSegmentBytes ? -FI_ENOSPC : 0);
}

Segment::~Segment() {
  withdraw();
  if (file_ >= 0) close(file_);
  if (control_ != nullptr) munmap(control_, kAnnexBytes);
}

int Segment::own(const std::string& address) {
  path_ = path_of(address);
  file_ = open_file(path_);
  if (file_ < 0) return check("open", -errno);
  owned_ = true;
  {
    std::lock_guard lock(owned().mutex);
    owned().paths.insert(path_);
  }
  if (flock(file_, LOCK_SH) != 0) return check("flock", -errno);
  if (ftruncate(file_, kSegmentBytes) != 0) return check("ftruncate", -errno);
  // The file is sparse, and touching a page for which there is no room raises SIGBUS.
  if (free_bytes() < kPlentyBytes) {
    int error = posix_fallocate(file_, 0, kSegmentBytes);
    if (error != 0) return check("posix_fallocate", -error);
  }
  int result = read_header(file_);
  if (result < 0 || (result = map_control_block(file_)) < 0) return result;
  if (getrandom(&control_->identity, sizeof control_->identity, 0) < 0) {
    return check("getrandom", -errno);
  }
  control_->identity_address = reinterpret_cast<uintptr_t>(&control_->identity);
  control_->version = ControlBlock::kVersion;
  return 0;
}

int Segment::visit(const std::string& address, const Segment& ours) {
  path_ = path_of(address);
  if (path_.find('/', sizeof kFolder - 1) != std::string::npos) return check("open", -FI_EINVAL);
  if (abandoned()) return check("open", -FI_ENOENT);
  int file = open_file(path_);
  if (file < 0) return check("open", -errno);
  int result = read_header(file);
  // The first byte is the version of the layout, which the provider does not compare.
  if (result == 0 && header_[0] != ours.header_[0]) result = check("open", -EPROTO);
  if (result == 0 && is_ours(path_)) result = map_control_block(file);
  if (control_ == nullptr) {
    close(file);
    return result;
  }
  file_ = file;
  return control_->version == ControlBlock::kVersion ? 0 : check("open", -EPROTO);
}

int Segment::take_slot(const std::string& our_address) {
  uint32_t in_use = control_->slots_in_use;
  int taken = 0;
  for (uint32_t number = 0; number < in_use; number++) {
    taken += control_->slots[number].state != PeerSlot::free;
  }
  for (uint32_t number = 0; number < ControlBlock::kSlots && taken < JF_OFI_MAX_SEGMENT_PEERS;
       number++) {
    PeerSlot& slot = control_->slots[number];
    if (slot.state != PeerSlot::free || !set_lock(file_, number, F_WRLCK)) continue;
    // Another may have taken it and died since the first look.
    if (slot.state != PeerSlot::free) {
      set_lock(file_, number, F_UNLCK);
      continue;
    }
    new (&slot) PeerSlot{};
    strncpy(slot.name, our_address.c_str(), sizeof slot.name - 1);
    while (in_use <= number && !control_->slots_in_use.compare_exchange_weak(in_use, number + 1)) {
    }
    slot.state = PeerSlot::wanted;
    control_->news = true;
    // The mapping keeps the file's description open, and with it the lock.
    close(file_);
    file_ = -1;
    return static_cast<int>(number);
  }
  return check("fi_av_insert", -FI_ENOSPC);
}

void Segment::withdraw() {
  if (!owned_) return;
  owned_ = false;
  unlink(path_.c_str());
  std::lock_guard lock(owned().mutex);
  owned().paths.erase(path_);
}

bool Segment::abandoned() const { return is_ours(path_) && remove_if_unheld(path_); }

bool Segment::is_unlinked() const { return access(path_.c_str(), F_OK) != 0 && errno == ENOENT; }

bool Segment::has_left(uint32_t slot) const {
  struct flock range = byte_at(slot, F_WRLCK);
  return fcntl(file_, F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK;
}

int Segment::read_header(int file) {
  return pread(file, header_, sizeof header_, 0) == sizeof header_ ? 0 : check("open", -FI_EINVAL);
}

int Segment::map_control_block(int file) {
  struct stat status;
  if (fstat(file, &status) != 0) return check("fstat", -errno);
  if (status.st_size != kSegmentBytes) return check("open", -EPROTO);
  void* start = mmap(nullptr, kAnnexBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                     kSegmentBytes - kAnnexBytes);
  if (start == MAP_FAILED) return check("mmap", -errno);
  control_ = static_cast<ControlBlock*>(start);
  return 0;
}

}  // namespace jfabric::ofi
