#include "guarded_copy.h"

#include <rdma/fabric.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <random>

#include "jfabric/got.h"
#include "overflow.h"

namespace jfabric::ofi {
namespace {

// A ticket's value is the address of a word that holds this value, under a generation that is not
// 0. In a piece, the lowest bit marks a put.
constexpr int kAddressBits = 48;
constexpr uint64_t kGeneration = uint64_t{1} << kAddressBits;
constexpr uint64_t kPut = 1;
// The provider's limit on a list, and the guard.
constexpr size_t kPieces = 5;
// The kernel cuts a call short at 2 GiB, which would drop the guard.
constexpr size_t kLargestCopy = size_t{1} << 30;
// Small enough to stay in the processor's cache.
constexpr size_t kStagingBytes = 256 << 10;

using SystemCall = long(long, long, long, long, long, long, long);
SystemCall* next_call = [](long number, long a, long b, long c, long d, long e, long f) {
  return syscall(number, a, b, c, d, e, f);
};

thread_local int* get_error;

// Never destroyed or shrunk: a receiver may read an old ticket's word at any time.
struct Words {
  std::mutex mutex;
  std::deque<uint64_t> all;
  // The next values of the words that are free.
  std::deque<uint64_t> spare;
};

Words& words() {
  static auto* pool = new Words;
  return *pool;
}

uint64_t* word_of(uint64_t value) {
  return reinterpret_cast<uint64_t*>(value & (kGeneration - 1) & ~kPut);
}

struct List {
  iovec pieces[kPieces];
  size_t count = 0;
  size_t bytes = 0;

  // The first `limit` bytes of another list.
  List(const iovec* from, size_t length, size_t limit) {
    for (const iovec* piece = from; piece < from + length && bytes < limit; piece++) {
      add(piece->iov_base, std::min(piece->iov_len, limit - bytes));
    }
  }

  // Nobody reads what a truncated message leaves in the overflow area, so its start will do.
  void reuse_overflow() {
    if (count == 0) return;
    iovec& last = pieces[count - 1];
    iovec area = own_overflow_area();
    auto start = reinterpret_cast<uintptr_t>(area.iov_base);
    if (reinterpret_cast<uintptr_t>(last.iov_base) - start >= area.iov_len) return;
    bytes -= last.iov_len;
    last = {area.iov_base, std::min(last.iov_len, kStagingBytes)};
    bytes += last.iov_len;
  }

  void add(void* start, size_t length) {
    pieces[count++] = {start, length};
    bytes += length;
  }
};

// Gives 0 or an errno. The lists have the same number of bytes.
int copy_then_check(pid_t process, List to, List from, uint64_t address, uint64_t expected) {
  uint64_t word = ~expected;
  to.add(&word, sizeof word);
  from.add(reinterpret_cast<void*>(address), sizeof word);
  ssize_t copied = process_vm_readv(process, to.pieces, to.count, from.pieces, from.count, 0);
  if (copied < 0) return errno;
  if (static_cast<size_t>(copied) < from.bytes) return EFAULT;
  return word == expected ? 0 : ESRCH;
}

int copy_message(pid_t process, const List& to, const List& from, uint64_t ticket) {
  int error = copy_then_check(process, to, from, reinterpret_cast<uintptr_t>(word_of(ticket)),
                              ticket & ~kPut);
  // What did arrive may be data that was never sent.
  for (size_t index = 0; error != 0 && index < to.count; index++) {
    memset(to.pieces[index].iov_base, 0, to.pieces[index].iov_len);
  }
  return error;
}

// Nobody tells a put's target that it failed, so nothing reaches its memory before the check.
int copy_put(pid_t process, const List& to, const List& from, uint64_t ticket) {
  thread_local std::unique_ptr<char[]> staging(new char[kStagingBytes]);
  iovec whole{staging.get(), from.bytes};
  int error = copy_message(process, List(&whole, 1, from.bytes), from, ticket);
  const char* next = staging.get();
  for (size_t index = 0; error == 0 && index < to.count; next += to.pieces[index++].iov_len) {
    memcpy(to.pieces[index].iov_base, next, to.pieces[index].iov_len);
  }
  return error;
}

// The target is not jfabric, so it has no word to check.
int copy_get(pid_t process, const List& to, const List& from) {
  ssize_t copied = process_vm_readv(process, to.pieces, to.count, from.pieces, from.count, 0);
  return copied < 0 ? errno : static_cast<size_t>(copied) < from.bytes ? EFAULT : 0;
}

// A short copy is fine: the provider calls again for the rest, with the same last piece.
long guarded_call(long number, long a, long b, long c, long d, long e, long f) {
  constexpr long kLongest = kPieces - 1;
  if (number != SYS_process_vm_readv || c > kLongest || e < 1 || e > kLongest) {
    return next_call(number, a, b, c, d, e, f);
  }
  auto* local = reinterpret_cast<const iovec*>(b);
  auto* remote = reinterpret_cast<const iovec*>(d);
  auto ticket = reinterpret_cast<uintptr_t>(remote[e - 1].iov_base);
  bool has_ticket = remote[e - 1].iov_len == 0 && ticket >= kGeneration;
  if (!has_ticket && get_error == nullptr) return next_call(number, a, b, c, d, e, f);
  bool put = has_ticket && (ticket & kPut) != 0;
  List room(local, c, put ? kStagingBytes : kLargestCopy);
  room.reuse_overflow();
  List from(remote, has_ticket ? e - 1 : e, room.bytes);
  List to(room.pieces, room.count, from.bytes);
  auto process = static_cast<pid_t>(a);
  int error = put          ? copy_put(process, to, from, ticket)
              : has_ticket ? copy_message(process, to, from, ticket)
                           : (*get_error = copy_get(process, to, from));
  // The provider would call for ever if a copy made no headway.
  errno = error != 0 ? error : EMSGSIZE;
  return error != 0 || from.bytes == 0 ? -1 : static_cast<long>(from.bytes);
}

}  // namespace

int*& own_get_error() { return get_error; }

void redirect_copies() { redirect(fi_version, "syscall", guarded_call, &next_call); }

int read_guarded(pid_t process, uint64_t to, uint64_t from, size_t bytes, uint64_t guard,
                 uint64_t expected) {
  int error = 0;
  for (size_t done = 0; error == 0 && done < bytes; done += kLargestCopy) {
    iovec local{reinterpret_cast<void*>(to + done), bytes - done};
    iovec remote{reinterpret_cast<void*>(from + done), bytes - done};
    error = copy_then_check(process, List(&local, 1, kLargestCopy), List(&remote, 1, kLargestCopy),
                            guard, expected);
  }
  return error;
}

bool read_word(pid_t process, uint64_t address, uint64_t& word) {
  iovec to{&word, sizeof word};
  iovec from{reinterpret_cast<void*>(address), sizeof word};
  return process_vm_readv(process, &to, 1, &from, 1, 0) == sizeof word;
}

iovec Ticket::piece(bool put) const {
  return {reinterpret_cast<void*>(value_ | (put ? kPut : 0)), 0};
}

void Ticket::issue() {
  std::lock_guard lock(words().mutex);
  if (words().spare.empty()) {
    // Random, for a later process with the same id and the same addresses.
    uint64_t generation = 1 + std::random_device{}() % 0x8000;
    value_ = generation * kGeneration + reinterpret_cast<uintptr_t>(&words().all.emplace_back());
  } else {
    value_ = words().spare.front();
    words().spare.pop_front();
  }
  __atomic_store_n(word_of(value_), value_, __ATOMIC_RELEASE);
}

void Ticket::withdraw() {
  __atomic_store_n(word_of(value_), 0, __ATOMIC_RELAXED);
  // Before any store to the memory that is given up.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  std::lock_guard lock(words().mutex);
  // A word whose generations are spent is not used again.
  if (value_ + kGeneration > value_) words().spare.push_back(value_ + kGeneration);
}

}  // namespace jfabric::ofi
