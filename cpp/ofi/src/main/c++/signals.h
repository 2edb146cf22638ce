// Keeps the shm provider (1.17 and 2.6) from taking SIGSEGV, even for the moment until a handler is
// put back.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstddef>
#include <iterator>

namespace jfabric::ofi {

// Makes sigaction do nothing on the calling thread, for good, and on those that it starts.
inline void disable_sigaction() {
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigaction, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  sock_fprog program{std::size(steps), steps};
  // Where filters are refused, the handlers are still put back afterwards.
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
  }
}

// Runs a call on a thread that lives for it alone, and that cannot install a signal handler.
template <typename Call>
void without_signal_handlers(Call call) {
  auto run = [](void* argument) -> void* {
    disable_sigaction();
    (*static_cast<Call*>(argument))();
    return nullptr;
  };
  pthread_t thread;
  if (pthread_create(&thread, nullptr, run, &call) == 0) {
    pthread_join(thread, nullptr);
  } else {
    call();
  }
}

}  // namespace jfabric::ofi
