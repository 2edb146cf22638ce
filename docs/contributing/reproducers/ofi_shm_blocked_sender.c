// Sends a large message that is never received, as to a dead peer, then one to another peer.
#include "ofi_pair.h"

int main(void) {
  struct side *a = open_side(0, "shm"), *deaf = open_side(1, "shm"), *b = open_side(2, "shm");
  fi_addr_t first = insert(a, deaf), second = insert(a, b);
  SUBMIT(fi_trecv(b->ep, target, LARGE, NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
  SUBMIT(fi_tsend(a->ep, source, LARGE, NULL, first, 1, NULL));
  SUBMIT(fi_tsend(a->ep, source, LARGE, NULL, second, 1, NULL));
  progress(500);
  return verdict(a->done == 0, "the second send does not complete");
}
