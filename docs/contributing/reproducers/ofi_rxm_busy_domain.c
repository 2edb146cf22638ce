// Closes everything while a large send waits for its receive.
#include "ofi_pair.h"

int main(void) {
  struct side *a = open_side(0, "tcp;ofi_rxm"), *b = open_side(1, "tcp;ofi_rxm");
  fi_addr_t peer = insert(a, b);
  SUBMIT(fi_tsend(a->ep, source, LARGE, NULL, peer, 1, NULL));
  close_side(a);
  CHECK(fi_close(&a->av->fid));
  CHECK(fi_close(&a->cq->fid));
  return verdict(fi_close(&a->domain->fid) == -FI_EBUSY, "the domain cannot be closed");
}
