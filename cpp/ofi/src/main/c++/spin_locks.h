// The lock of an shm segment, on which the provider (1.17) would spin whether its holder lives or
// not.
//
// A port takes the lock before it calls the provider, and gives up if it is held. It writes its
// name into the lock's word, so that a holder's death can be certain. The provider's own calls to
// lock and unlock then do nothing.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "workarounds.h"

namespace jfabric::ofi {

inline HeldLocks& held_locks() { return workarounds.held_locks(); }

// A view of a lock in shared memory. A visitor's name is the number of its slot.
class SegmentLock {
 public:
  static constexpr int kOwner = 0x3ffe;
  // A visitor without a slot, or a program that is not jfabric.
  static constexpr int kUnknown = -1;

  explicit SegmentLock(pthread_spinlock_t* word = nullptr) : word_(word) {}

  const pthread_spinlock_t* word() const { return word_; }
  bool is_free() const { return __atomic_load_n(word_, __ATOMIC_SEQ_CST) == kFree; }
  // kUnknown if it is free.
  int holder() const { return holder_of(__atomic_load_n(word_, __ATOMIC_SEQ_CST)); }

  // Gives up after about a microsecond.
  bool try_lock(int name) const { return take(name) || spin(name); }
  // Makes the owner the holder, if it is still `dead`.
  bool take_from(int dead) const;
  void unlock() const { __atomic_store_n(word_, kFree, __ATOMIC_RELEASE); }

 private:
  // A negative word means "held" on every architecture. On x86 each waiter subtracts one from it.
  static constexpr int kStep = 0x10000;
  static const int kFree;

  static int word_of(int name) { return -(name + 1) * kStep - 1; }
  static int holder_of(int word) { return -word / kStep - 1; }

  bool take(int name) const {
    int expected = kFree;
    return __atomic_compare_exchange_n(word_, &expected, word_of(name), false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_RELAXED);
  }
  bool spin(int name) const;

  pthread_spinlock_t* word_;
};

// Only for Workarounds.
void redirect_spin_locks();
HeldLocks& own_held_locks();
void note_segment_lock(const pthread_spinlock_t* word);

}  // namespace jfabric::ofi
