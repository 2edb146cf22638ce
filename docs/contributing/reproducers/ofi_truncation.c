// Sends too much for a receive, then a message that fits. The argument is the provider.
#include "ofi_pair.h"

int main(int argc, char** argv) {
  const char* provider = argc > 1 ? argv[1] : "tcp;ofi_rxm";
  struct side *a = open_side(0, provider), *b = open_side(1, provider);
  fi_addr_t peer = insert(a, b);
  insert(b, a);
  SUBMIT(fi_trecv(b->ep, target, 16, NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
  SUBMIT(fi_trecv(b->ep, target, 16, NULL, FI_ADDR_UNSPEC, 2, 0, NULL));
  SUBMIT(
      fi_tsend(a->ep, source, strcmp(provider, "tcp;ofi_rxm") ? LARGE : 17, NULL, peer, 1, NULL));
  SUBMIT(fi_tsend(a->ep, source, 16, NULL, peer, 2, NULL));
  progress(500);
  return verdict(b->last_error != FI_ETRUNC || b->done != 1 || a->done != 2, "a message is lost");
}
