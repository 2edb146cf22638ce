// Calls the fetching exclusive or of UCX's shared-memory and loopback transports.
// Build it with `cc ucx_shm_bitwise.c -luct`.
#include <stdio.h>
#include <uct/api/uct.h>

ucs_status_t uct_sm_ep_atomic64_fetch(uct_ep_h ep, uct_atomic_op_t operation, uint64_t operand,
                                      uint64_t* old, uint64_t address, uct_rkey_t offset,
                                      uct_completion_t* completion);

int main(void) {
  uint64_t cell = 5, old;
  uct_sm_ep_atomic64_fetch(NULL, UCT_ATOMIC_OP_XOR, 3, &old, (uintptr_t)&cell, 0, NULL);
  if (cell == 6) {
    puts("no fault");
    return 0;
  }
  printf("5 xor 3 gave %d\n", (int)cell);
  return 1;
}
