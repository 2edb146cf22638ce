// Answers a small message with a large one, between two endpoints of one process.
#include "ofi_pair.h"

int main(void) {
  struct side *a = open_side(0, "shm"), *b = open_side(1, "shm");
  fi_addr_t to_b = insert(a, b), to_a = insert(b, a);
  SUBMIT(fi_tinject(a->ep, source, 8, to_b, 1));
  SUBMIT(fi_tsend(b->ep, source, LARGE, NULL, to_a, 2, NULL));
  progress(100);
  return verdict(0, "");
}
