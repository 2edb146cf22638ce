// The files in /dev/shm through which the shm provider's endpoints talk.
//
// The owner holds a shared flock on its file. That tells everyone, across PID namespaces too,
// whether it is alive.
#pragma once

#include <pthread.h>

#include <chrono>
#include <memory>
#include <string>

namespace jfabric::ofi {

// A view of the first page of a segment, ours or a peer's. Confined as its port is.
class Segment {
 public:
  // How long a lock must stay held, after a peer has died, to count as that peer's.
  static constexpr std::chrono::seconds kOrphanedLockTime{1};

  // An endpoint address that no other process has or had.
  static std::string new_address();
  // Another address for the same file.
  static std::string alias_of(const std::string& address);
  // Removes what dead processes left behind, and checks that one more segment fits.
  static int make_room();

  Segment() = default;
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  // Takes charge of the segment that this process's endpoint has just made.
  int own(const std::string& address);
  // Looks at a peer's segment, which must have the layout of ours.
  int visit(const std::string& address, const Segment& ours);
  // Removes our segment's name.
  void withdraw();

  // Whether a peer has closed or died. If it died, this removes its file.
  bool abandoned() const;

  // It knows only of jfabric's processes, in this PID namespace.
  bool owner_is_held_up() const;

  const unsigned char* first_page() const { return header_; }

  // Only for the layout of libfabric 1.17 and 1.18, which has a lock.
  // Whether the lock was seen free within about a microsecond.
  bool becomes_free() const { return becomes_free(lock()); }
  static bool becomes_free(pthread_spinlock_t* lock);
  void break_lock() const { pthread_spin_unlock(lock()); }
  pthread_spinlock_t* lock() const {
    return reinterpret_cast<pthread_spinlock_t*>(header_ + kLockOffset);
  }
  // Tells peers that the owner holds no lock, and will take none. Comes before `withdraw`.
  void mark_closed() { __atomic_store_n(header_ + kSpareByteOffset, 1, __ATOMIC_RELEASE); }
  bool owner_has_died() const {
    return abandoned() && __atomic_load_n(header_ + kSpareByteOffset, __ATOMIC_ACQUIRE) == 0;
  }

 private:
  static constexpr size_t kSpareByteOffset = 1;
  static constexpr size_t kLockOffset = 24;
  static const int kUnlocked;

  int map(int file);

  std::string path_;
  int held_file_ = -1;
  unsigned char* header_ = nullptr;
};

}  // namespace jfabric::ofi
