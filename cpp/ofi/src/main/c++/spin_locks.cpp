#include "spin_locks.h"

#include <rdma/fabric.h>

#include "jfabric/got.h"

namespace jfabric::ofi {
namespace {

constexpr int kLooks = 2000;

using Call = int(pthread_spinlock_t*);
Call* next_lock = pthread_spin_lock;
Call* next_trylock = pthread_spin_trylock;
Call* next_unlock = pthread_spin_unlock;

template <Call*& next>
int unless_held(pthread_spinlock_t* lock) {
  const HeldLocks& held = held_locks;
  return lock == held.own || lock == held.peer ? 0 : next(lock);
}

// The value differs between architectures.
int free_word() {
  pthread_spinlock_t sample;
  pthread_spin_init(&sample, PTHREAD_PROCESS_PRIVATE);
  return sample;
}

}  // namespace

thread_local HeldLocks held_locks;

const int SegmentLock::kFree = free_word();

bool redirect_spin_locks() {
  static const bool redirected = [] {
    // 2.6 has no such call.
    redirect(fi_version, "pthread_spin_trylock", unless_held<next_trylock>, &next_trylock);
    return redirect(fi_version, "pthread_spin_unlock", unless_held<next_unlock>, &next_unlock) &&
           redirect(fi_version, "pthread_spin_lock", unless_held<next_lock>, &next_lock);
  }();
  return redirected;
}

bool SegmentLock::try_lock(int name) const {
  for (int look = 0; look < kLooks; look++) {
    int expected = kFree;
    if ((look == 0 || __atomic_load_n(word_, __ATOMIC_RELAXED) == kFree) &&
        __atomic_compare_exchange_n(word_, &expected, word_of(name), false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_RELAXED)) {
      return true;
    }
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
