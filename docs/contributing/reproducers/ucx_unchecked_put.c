// Over tcp, a put to the byte after those that its key covers.
#include "ucx_pair.h"

int main(void) {
  open_pair("tcp");
  ucp_put_nbx(to_other[0], "x", 1, (uintptr_t)target + 65536, key_to_target(65536), &plain);
  progress(0, 1);
  return verdict(target[65536] == 'x', "the target wrote outside the key's memory");
}
