// Addresses that take the part of a message that does not fit its receive, so that the provider
// never has to truncate (broken in 1.17 and 2.6). Nobody reads them, so the library's copies into
// them are skipped, and its system calls are given their first pages again and again. Thread-safe.
#pragma once

#include <sys/uio.h>

#include <cstddef>

namespace jfabric::ofi {

class Overflow {
 public:
  // The process's one area, which is never unmapped. Its length is 0 if there was no room.
  static const iovec& area() {
    static const iovec reserved = reserve();
    return reserved;
  }

  static size_t largest_size() { return area().iov_len; }

  // Frees the pages that a message has filled. Another may be arriving.
  static void discard(size_t bytes);

 private:
  static iovec reserve();
};

}  // namespace jfabric::ofi
