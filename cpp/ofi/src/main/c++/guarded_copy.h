// Makes copies out of another process, the shm provider's too, fail if that memory was given up.
//
// The provider (1.17 and 2.6) calls process_vm_readv with a process id and addresses, however old
// they are. Here the same call reads one more word after the data. If that word is still right, it
// came from the right process, which had not given up the data either.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstddef>
#include <cstdint>

namespace jfabric::ofi {

// Only for Workarounds.
void redirect_copies();
int*& own_get_error();

// A sender's promise that the memory of its sends and puts is still theirs. It travels as the last
// piece of their list. That piece has no bytes, so a receiver that is not jfabric passes over it.
class Ticket {
 public:
  Ticket() { issue(); }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() { withdraw(); }

  iovec piece(bool put) const;
  // Takes back the promise for all that carries it, and makes a new one.
  void renew() {
    withdraw();
    issue();
  }

 private:
  void issue();
  void withdraw();

  uint64_t value_;
};

// Copies from a process that has `expected` in its word at `guard`. Gives 0 or an errno.
int read_guarded(pid_t process, uint64_t to, uint64_t from, size_t bytes, uint64_t guard,
                 uint64_t expected);

// Whether this process may read a word of another, which it then stores.
bool read_word(pid_t process, uint64_t address, uint64_t& word);

}  // namespace jfabric::ofi
