// Preloaded, it appends a byte to the file $REGISTRATIONS for each memory registration.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

void* ibv_reg_mr_iova2(void* domain, void* address, size_t length, uint64_t iova, unsigned access) {
  int file = open(getenv("REGISTRATIONS"), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (write(file, "r", 1) != 1) abort();
  close(file);
  __typeof__(ibv_reg_mr_iova2)* real =
      dlsym(dlopen("libibverbs.so.1", RTLD_LAZY), "ibv_reg_mr_iova2");
  return real(domain, address, length, iova, access);
}

void* ibv_reg_mr(void* domain, void* address, size_t length, int access) {
  return ibv_reg_mr_iova2(domain, address, length, (uintptr_t)address, access);
}
