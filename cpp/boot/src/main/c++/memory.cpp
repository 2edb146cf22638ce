#include "jfabric/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "jfabric/c_locale.h"

namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

void* pointer(int64_t address) { return reinterpret_cast<void*>(address); }

int64_t address_or_error(void* mapping) {
  return mapping == MAP_FAILED ? -errno : reinterpret_cast<intptr_t>(mapping);
}

// The size that MAP_HUGETLB uses; 0 if the system has none.
int64_t read_huge_page_size() {
  FILE* info = fopen("/proc/meminfo", "re");
  if (info == nullptr) return 0;
  long kibibytes = 0;
  char line[128];
  while (fgets(line, sizeof line, info) != nullptr) {
    if (sscanf(line, "Hugepagesize: %ld", &kibibytes) == 1) break;
  }
  fclose(info);
  return int64_t{kibibytes} * 1024;
}

int64_t map_huge(int64_t length) {
  static const int64_t huge_page = read_huge_page_size();
  if (huge_page == 0 || length % huge_page != 0) return jf_map(length, false);
  void* reserved = mmap(nullptr, length, kReadWrite, kAnonymous | MAP_HUGETLB, -1, 0);
  if (reserved != MAP_FAILED) return address_or_error(reserved);

  // A transparent huge page needs an aligned address, so map more and trim both ends.
  int64_t padded = jf_map(length + huge_page, false);
  if (padded < 0) return padded;
  int64_t start = (padded + huge_page - 1) / huge_page * huge_page;
  if (start > padded) munmap(pointer(padded), start - padded);
  munmap(pointer(start + length), padded + huge_page - start);
  madvise(pointer(start), length, MADV_HUGEPAGE);
  return start;
}

}  // namespace

int64_t jf_page_size() { return sysconf(_SC_PAGESIZE); }

int64_t jf_physical_memory() { return sysconf(_SC_PHYS_PAGES) * jf_page_size(); }

int64_t jf_locked_memory_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur > rlim_t{INT64_MAX}) {
    return INT64_MAX;
  }
  return static_cast<int64_t>(limit.rlim_cur);
}

int64_t jf_map(int64_t length, bool huge) {
  if (huge) return map_huge(length);
  return address_or_error(mmap(nullptr, length, kReadWrite, kAnonymous | MAP_NORESERVE, -1, 0));
}

int32_t jf_open_file(const int8_t* path, bool writable) {
  // Without O_NONBLOCK, a named pipe would wait for its other end.
  int flags = (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  int descriptor = open(reinterpret_cast<const char*>(path), flags);
  return descriptor < 0 ? -errno : descriptor;
}

int64_t jf_map_file(int32_t descriptor, int64_t offset, int64_t length, bool writable) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return -errno;
  if (offset > status.st_size || length > status.st_size - offset) return -ERANGE;
  int protection = writable ? kReadWrite : PROT_READ;
  return address_or_error(mmap(nullptr, length, protection, MAP_SHARED, descriptor, offset));
}

int64_t jf_alias(int64_t address, int64_t length) {
  return address_or_error(mremap(pointer(address), 0, length, MREMAP_MAYMOVE));
}

int32_t jf_discard(int64_t address, int64_t length) {
  int flags = kAnonymous | MAP_NORESERVE | MAP_FIXED;
  return mmap(pointer(address), length, kReadWrite, flags, -1, 0) == MAP_FAILED ? -errno : 0;
}

int32_t jf_unmap(int64_t address, int64_t length) {
  return munmap(pointer(address), length) == 0 ? 0 : -errno;
}

void jf_close(int32_t descriptor) { close(descriptor); }

int32_t jf_copy_process(int32_t pid, int64_t remote, int64_t local, int64_t length, bool write) {
  // One call moves less than 2 GiB, and stops short at a page that is missing.
  for (int64_t done = 0; done < length;) {
    iovec here{pointer(local + done), static_cast<size_t>(length - done)};
    iovec there{pointer(remote + done), here.iov_len};
    ssize_t moved = (write ? process_vm_writev : process_vm_readv)(pid, &here, 1, &there, 1, 0);
    if (moved <= 0) return moved < 0 ? -errno : -EFAULT;
    done += moved;
  }
  return 0;
}

int32_t jf_error_text(int32_t code, int8_t* text, int32_t capacity) {
  char scratch[128];
  jfabric::CLocale locale;
  const char* description = strerror_r(code, scratch, sizeof scratch);
  size_t length = strnlen(description, capacity);
  memcpy(text, description, length);
  return static_cast<int32_t>(length);
}
