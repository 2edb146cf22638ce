// The redirections of libfabric's calls, which hold for the whole process. Thread-safe.
//
// Each class loader has its own copy of this code. All use the functions and the state of the
// first.
#pragma once

#include <pthread.h>
#include <sys/uio.h>

#include <cstdint>

namespace jfabric::ofi {

// The locks that this thread holds on the shm provider's behalf.
struct HeldLocks {
  const pthread_spinlock_t* own;
  const pthread_spinlock_t* peer;
};

struct Workarounds {
  bool (*can_redirect)(int32_t group);
  void (*redirect)(int32_t group);
  // It is never unmapped. Its length is 0 if there was no room.
  iovec (*overflow_area)();
  HeldLocks& (*held_locks)();
  // Where the errno of this thread's get goes, or null outside a get.
  int*& (*get_error)();
  // Tells the redirected calls where a segment has its lock.
  void (*note_segment_lock)(const pthread_spinlock_t* word);
};

extern const Workarounds& workarounds;

}  // namespace jfabric::ofi
