// Closes an endpoint that has received part of a large message.
#include "ofi_pair.h"

int main(void) {
  struct side *a = open_side(0, "tcp;ofi_rxm"), *b = open_side(1, "tcp;ofi_rxm");
  fi_addr_t peer = insert(a, b);
  source[0] = 1;
  SUBMIT(fi_trecv(b->ep, target, LARGE, NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
  SUBMIT(fi_tsend(a->ep, source, LARGE, NULL, peer, 1, NULL));
  while (target[0] == 0) {
    poll_side(a);
    poll_side(b);
  }
  close_side(b);
  return verdict(0, "");
}
