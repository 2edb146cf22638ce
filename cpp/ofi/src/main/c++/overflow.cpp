#include "overflow.h"

#include <rdma/fabric.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "jfabric/got.h"
#include "jfabric/ofi.h"

namespace jfabric::ofi {
namespace {

constexpr size_t kLargest = size_t{16} << 30;
constexpr size_t kSmallest = size_t{64} << 20;
// What one system call may write. The library goes on after a short count.
constexpr size_t kWindow = size_t{1} << 20;
constexpr size_t kLongestList = JF_OFI_MAX_PARTS + 1;

// Written before the first call is redirected.
iovec bounds;

bool is_inside(const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bounds.iov_base) <
         bounds.iov_len;
}

iovec window(size_t length) { return {bounds.iov_base, std::min(length, kWindow)}; }

// Copies a list that ends in the area, with the window in its place. False for any other list.
bool narrow(const iovec* list, size_t count, iovec* narrowed) {
  if (count == 0 || count > kLongestList || !is_inside(list[count - 1].iov_base)) return false;
  std::copy_n(list, count, narrowed);
  narrowed[count - 1] = window(list[count - 1].iov_len);
  return true;
}

// The calls go on to their earlier targets, which may belong to another version of jfabric.
auto* next_memcpy =
    +[](void* into, const void* from, size_t size) { return memcpy(into, from, size); };
auto* next_recv = recv;
auto* next_recvmsg = recvmsg;
auto* next_syscall = +[](long number, long a, long b, long c, long d, long e, long f) {
  return syscall(number, a, b, c, d, e, f);
};

void* copy_or_skip(void* into, const void* from, size_t length) {
  return is_inside(into) ? into : next_memcpy(into, from, length);
}

// The sockets provider reads nothing until it can peek at a whole header. The kernel charges the
// unread part with all the packet that it came in, which can keep the TCP window shut for ever.
// A high mark enlarges the buffer for good, and unlike SO_RCVBUF is not capped by rmem_max.
void make_room_for_the_rest(int socket) {
  for (int mark : {2 << 20, 1}) setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark);
}

ssize_t narrow_recv(int socket, void* into, size_t length, int flags) {
  iovec piece = is_inside(into) ? window(length) : iovec{into, length};
  ssize_t count = next_recv(socket, piece.iov_base, piece.iov_len, flags);
  if ((flags & MSG_PEEK) != 0 && count > 0 && static_cast<size_t>(count) < length) {
    make_room_for_the_rest(socket);
  }
  return count;
}

ssize_t narrow_recvmsg(int socket, msghdr* message, int flags) {
  iovec narrowed[kLongestList];
  iovec* list = message->msg_iov;
  if (narrow(list, message->msg_iovlen, narrowed)) message->msg_iov = narrowed;
  ssize_t result = next_recvmsg(socket, message, flags);
  message->msg_iov = list;
  return result;
}

// The library reaches process_vm_readv through `syscall`.
long narrow_syscall(long number, long a, long b, long c, long d, long e, long f) {
  iovec narrowed[kLongestList];
  if (number == SYS_process_vm_readv && narrow(reinterpret_cast<iovec*>(b), c, narrowed)) {
    b = reinterpret_cast<long>(narrowed);
  }
  return next_syscall(number, a, b, c, d, e, f);
}

// A limit on the address space, or strict overcommit, may refuse the larger sizes.
iovec reserve() {
  for (size_t size = kLargest; size >= kSmallest; size /= 4) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) continue;
    madvise(start, size, MADV_DONTDUMP);
    madvise(start, size, MADV_NOHUGEPAGE);
    return {start, size};
  }
  return {};
}

}  // namespace

iovec own_overflow_area() {
  static const iovec reserved = reserve();
  return reserved;
}

void redirect_overflow() {
  bounds = own_overflow_area();
  redirect(fi_version, "memcpy", copy_or_skip, &next_memcpy);
  redirect(fi_version, "recv", narrow_recv, &next_recv);
  redirect(fi_version, "recvmsg", narrow_recvmsg, &next_recvmsg);
  redirect(fi_version, "syscall", narrow_syscall, &next_syscall);
}

void discard_overflow(const iovec& area, size_t bytes) {
  madvise(area.iov_base, std::min(bytes, area.iov_len), MADV_DONTNEED);
}

}  // namespace jfabric::ofi
