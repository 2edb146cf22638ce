#include "jfabric/monitor.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>

namespace {

struct Report {
  int32_t kind;
  uint64_t start;
  uint64_t end;
};

constexpr uint64_t kCapacity = 4096;
Report reports[kCapacity];
std::atomic<uint64_t> written;
std::atomic<uint64_t> taken;
std::atomic<bool> overflowed;
// Odd from before the reader takes an event from the kernel until it has stored the report.
std::atomic<int64_t> activity;
std::atomic<int> events = -1;
int stop_signal = -1;
pthread_t reader;
pid_t readers_process = 0;

void store(int32_t kind, uint64_t start, uint64_t end) {
  uint64_t next = written.load();
  if (next - taken.load() == kCapacity) {
    overflowed.store(true);
    return;
  }
  reports[next % kCapacity] = {kind, start, end};
  written.store(next + 1);
}

void store(const uffd_msg& event) {
  if (event.event == UFFD_EVENT_UNMAP) {
    store(JF_MONITOR_UNMAPPED, event.arg.remove.start, event.arg.remove.end);
  } else if (event.event == UFFD_EVENT_REMOVE) {
    store(JF_MONITOR_EMPTIED, event.arg.remove.start, event.arg.remove.end);
  } else if (event.event == UFFD_EVENT_REMAP) {
    store(JF_MONITOR_UNMAPPED, event.arg.remap.from, event.arg.remap.from + event.arg.remap.len);
  }
}

// An unmapping thread blocks until its event is read, and may hold malloc's or the JVM's locks
// meanwhile. So this thread takes no lock and allocates nothing.
void* read_events(void*) {
  for (;;) {
    pollfd waits[] = {{events, POLLIN, 0}, {stop_signal, POLLIN, 0}};
    if (poll(waits, 2, -1) <= 0) continue;
    if (waits[0].revents & POLLNVAL) return nullptr;
    if (waits[1].revents != 0) {
      // That ends every watch, and no unmapping waits for this thread any more.
      close(events.exchange(-1));
      return nullptr;
    }
    activity.fetch_add(1);
    uffd_msg batch[16];
    ssize_t bytes = read(events, batch, sizeof batch);
    for (ssize_t i = 0; i < bytes / static_cast<ssize_t>(sizeof batch[0]); i++) store(batch[i]);
    activity.fetch_add(1);
  }
}

int start_reader() {
  stop_signal = eventfd(0, EFD_CLOEXEC);
  if (stop_signal < 0) return errno;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&reader, nullptr, read_events, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) {
    close(stop_signal);
    return error;
  }
  pthread_setname_np(reader, "jfabric-unmaps");
  readers_process = getpid();
  return 0;
}

// Runs when this copy's class loader has been collected, or the process exits.
[[gnu::destructor]] void stop_reader() {
  if (readers_process != getpid() || eventfd_write(stop_signal, 1) != 0) return;
  pthread_join(reader, nullptr);
  close(stop_signal);
}

// Before 5.15 the kernel kept a flag, not a count, of the unmappings under way.
bool kernel_counts_unmappings() {
  utsname system{};
  int major = 0, minor = 0;
  return uname(&system) == 0 && sscanf(system.release, "%d.%d", &major, &minor) == 2 &&
         (major > 5 || (major == 5 && minor >= 15));
}

// The kernel frees an address before it queues the event, so an empty queue proves nothing. But
// from before the address is free until the event is read, it answers this empty request with
// EAGAIN in place of EINVAL.
bool unmapping_under_way() {
  uffdio_writeprotect nothing{};
  return ioctl(events, UFFDIO_WRITEPROTECT, &nothing) == 0 || errno != EINVAL;
}

// Sleeps, so that the reader and the unmapping thread get a core. False once patience is used up.
bool pause_briefly(int& pauses) {
  constexpr int kMostPauses = 25;
  timespec moment{0, 20'000};
  return pauses++ < kMostPauses && nanosleep(&moment, nullptr) == 0;
}

// Shared memory can be watched too, but loses pages unreported, by truncation or shmdt. Asking to
// map the cached pages of a watched range is harmless, and invalid only for anonymous memory.
bool is_anonymous(uint64_t start, uint64_t length, int& pauses) {
  uffdio_continue request{};
  request.range = {start, length};
  request.mode = UFFDIO_CONTINUE_MODE_DONTWAKE;
  while (ioctl(events, UFFDIO_CONTINUE, &request) != 0) {
    if (errno == EINVAL) return true;
    if (errno == ENOENT) {  // Several mappings, or a hole.
      uint64_t page = sysconf(_SC_PAGESIZE);
      uint64_t half = length / page / 2 * page;
      return half > 0 && is_anonymous(start, half, pauses) &&
             is_anonymous(start + half, length - half, pauses);
    }
    if (errno != EAGAIN || request.mapped > 0 || !pause_briefly(pauses)) break;
  }
  return false;
}

}  // namespace

int32_t jf_monitor_start() {
  if (!kernel_counts_unmappings()) return -ENOTSUP;
  events = static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY));
  if (events < 0) return -errno;
  // Without the fork event, a child's copy of the memory is not watched and never waits for us.
  uffdio_api api{};
  api.api = UFFD_API;
  api.features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP;
  bool capable = ioctl(events, UFFDIO_API, &api) == 0 &&
                 (api.features & UFFD_FEATURE_PAGEFAULT_FLAG_WP) != 0 && !unmapping_under_way();
  int error = capable ? start_reader() : ENOTSUP;
  if (error == 0) return 0;
  close(events);
  events = -1;
  return -error;
}

int32_t jf_monitor_watch(int64_t address, int64_t length) {
  // Write-protect mode with nothing protected traps no page fault.
  uffdio_register watch{};
  watch.range = {static_cast<uint64_t>(address), static_cast<uint64_t>(length)};
  watch.mode = UFFDIO_REGISTER_MODE_WP;
  if (ioctl(events, UFFDIO_REGISTER, &watch) != 0) return -errno;
  bool huge_page_file = (watch.ioctls & (uint64_t{1} << _UFFDIO_ZEROPAGE)) == 0;
  int pauses = 0;
  return !huge_page_file && is_anonymous(address, length, pauses) ? 0 : -ENOTSUP;
}

void jf_monitor_unwatch(int64_t address, int64_t length) {
  uffdio_range range{static_cast<uint64_t>(address), static_cast<uint64_t>(length)};
  ioctl(events, UFFDIO_UNREGISTER, &range);
}

int64_t jf_monitor_settle() {
  int pauses = 0;
  while (unmapping_under_way()) {
    if (!pause_briefly(pauses)) return -EAGAIN;
  }
  // Every earlier event has been read now, but the reader may not have stored it yet.
  int64_t seen;
  while ((seen = activity.load()) % 2 != 0) {
    if (!pause_briefly(pauses)) return -EAGAIN;
  }
  return seen;
}

int32_t jf_monitor_take(int64_t* range) {
  if (overflowed.exchange(false)) return JF_MONITOR_OVERFLOW;
  uint64_t next = taken.load();
  if (next == written.load()) return JF_MONITOR_NOTHING;
  Report report = reports[next % kCapacity];
  taken.store(next + 1);
  range[0] = static_cast<int64_t>(report.start);
  range[1] = static_cast<int64_t>(report.end);
  return report.kind;
}
