// Receives a large message whose sender has closed. It should fail, or stay pending.
#include "ofi_pair.h"

int main(void) {
  struct side *a = open_side(0, "tcp;ofi_rxm"), *b = open_side(1, "tcp;ofi_rxm");
  fi_addr_t peer = insert(a, b);
  SUBMIT(fi_tsend(a->ep, source, LARGE, NULL, peer, 1, NULL));
  progress(100);
  close_side(a);
  progress(100);
  fi_trecv(b->ep, target, LARGE, NULL, FI_ADDR_UNSPEC, 1, 0, NULL);
  return verdict(0, "");
}
