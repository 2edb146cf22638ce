// Removes a peer's address and talks to a new one, more often than the table has places.
#include "ofi_pair.h"

int main(void) {
  struct side* a = open_side(0, "shm");
  for (int round = 0; round < 300; round++) {
    struct side* b = open_side(1, "shm");
    fi_addr_t peer = insert(a, b);
    b->done = 0;
    SUBMIT(fi_trecv(b->ep, target, 8192, NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
    SUBMIT(fi_tsend(a->ep, source, 8192, NULL, peer, 1, NULL));
    while (a->done == round || b->done == 0) progress(1);
    CHECK(fi_av_remove(a->av, &peer, 1, 0));
    close_side(b);
    printf("%d ", round + 1);
    fflush(stdout);
  }
  return verdict(0, "");
}
