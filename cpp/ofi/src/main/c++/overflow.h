// Addresses that take the part of a message that does not fit its receive, so that the provider
// never has to truncate (broken in 1.17 and 2.6). Nobody reads them, so the library's copies into
// them are skipped, and its system calls are given their first pages again and again. Thread-safe.
#pragma once

#include <sys/uio.h>

#include <cstddef>

namespace jfabric::ofi {

// Only for Workarounds.
iovec own_overflow_area();
void redirect_overflow();

// Frees the pages that a message has filled. Another may be arriving.
void discard_overflow(const iovec& area, size_t bytes);

}  // namespace jfabric::ofi
