#include "spin_locks.h"

#include <rdma/fabric.h>

#include <atomic>

#include "jfabric/got.h"

namespace jfabric::ofi {
namespace {

constexpr int kLooks = 2000;

using Call = int(pthread_spinlock_t*);
Call* next_lock = pthread_spin_lock;
Call* next_trylock = pthread_spin_trylock;
Call* next_unlock = pthread_spin_unlock;

// Segments start at a page, so all their locks have this offset in one.
constexpr uintptr_t kSmallestPage = 4096;
std::atomic<uintptr_t> segment_lock_offset{kSmallestPage};

thread_local HeldLocks held;

[[gnu::noinline]] int unless_held(pthread_spinlock_t* lock, Call* next) {
  return lock == held.own || lock == held.peer ? 0 : next(lock);
}

// Most calls are for the provider's private locks, and need not look up a thread-local variable.
template <Call*& next>
int intercept(pthread_spinlock_t* lock) {
  bool is_private = reinterpret_cast<uintptr_t>(lock) % kSmallestPage !=
                    segment_lock_offset.load(std::memory_order_relaxed);
  return is_private ? next(lock) : unless_held(lock, next);
}

// The value differs between architectures.
int free_word() {
  pthread_spinlock_t sample;
  pthread_spin_init(&sample, PTHREAD_PROCESS_PRIVATE);
  return sample;
}

}  // namespace

HeldLocks& own_held_locks() { return held; }

const int SegmentLock::kFree = free_word();

void note_segment_lock(const pthread_spinlock_t* word) {
  segment_lock_offset = reinterpret_cast<uintptr_t>(word) % kSmallestPage;
}

void redirect_spin_locks() {
  // 2.6 has no such call.
  redirect(fi_version, "pthread_spin_trylock", intercept<next_trylock>, &next_trylock);
  redirect(fi_version, "pthread_spin_unlock", intercept<next_unlock>, &next_unlock);
  redirect(fi_version, "pthread_spin_lock", intercept<next_lock>, &next_lock);
}

bool SegmentLock::spin(int name) const {
  for (int look = 0; look < kLooks; look++) {
    if (__atomic_load_n(word_, __ATOMIC_RELAXED) == kFree && take(name)) return true;
  }
  return false;
}

bool SegmentLock::take_from(int dead) const {
  int word = __atomic_load_n(word_, __ATOMIC_SEQ_CST);
  return holder_of(word) == dead &&
         __atomic_compare_exchange_n(word_, &word, word_of(kOwner), false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_RELAXED);
}

}  // namespace jfabric::ofi
