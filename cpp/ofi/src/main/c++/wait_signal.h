// The signal by which a completion queue wakes those who sleep on its descriptor.
//
// tcp before 1.18 writes it for each completion and reads it back at the next poll, which is two
// system calls more than a message needs. Only the port's own thread sleeps, and says so before.
#pragma once

#include <rdma/fi_eq.h>

#include "internals.h"

namespace jfabric::ofi {

class WaitSignal {
 public:
  // Without effect if the queue is not built as expected.
  void find(fid_cq* queue) {
    Wait** wait = find_field<Wait>(queue, [](const Wait& other) {
      return other.wait.fid.fclass == FI_CLASS_WAIT && other.kind == FI_WAIT_FD;
    });
    if (wait == nullptr) return;
    slot_ = &(*wait)->signal;
    original_ = *slot_;
  }

  void mute() {
    if (slot_ != nullptr) *slot_ = [](void*) {};
  }

  // fi_trywait must follow: it sees the completions that came without a signal.
  void unmute() {
    if (slot_ != nullptr) *slot_ = original_;
  }

 private:
  using Signal = void (*)(void*);

  // The start of util_wait.
  struct Wait {
    fid_wait wait;
    void* fabric;
    void* poll_set;
    int references;
    void* provider;
    fi_wait_obj kind;
    Signal signal;
  };

  Signal* slot_ = nullptr;
  Signal original_ = nullptr;
};

}  // namespace jfabric::ofi
