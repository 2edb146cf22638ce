// Posts a masked receive for a message that has already arrived.
#include "ofi_pair.h"

int main(void) {
  struct side *a = open_side(0, "shm"), *b = open_side(1, "shm");
  fi_addr_t peer = insert(a, b);
  SUBMIT(fi_tinject(a->ep, source, 8, peer, 0x12));
  progress(10);
  SUBMIT(fi_trecv(b->ep, target, 8, NULL, FI_ADDR_UNSPEC, 0x10, 0x0f, NULL));
  progress(100);
  return verdict(b->done == 0, "the receive misses the message");
}
