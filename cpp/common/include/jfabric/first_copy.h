// Each class loader loads its own copy of a JNI library, and all of them share one libfabric or
// UCX. So state and wrappers that belong to the process live in the copy that was loaded first.
#pragma once

#include <link.h>

#include <cstdint>
#include <cstring>

#include "jfabric/got.h"

namespace jfabric {
namespace first_copy {

// The notes hold the build id.
inline bool is_same_build(const dl_phdr_info& one, const dl_phdr_info& other) {
  if (one.dlpi_phnum != other.dlpi_phnum ||
      std::memcmp(one.dlpi_phdr, other.dlpi_phdr, one.dlpi_phnum * sizeof(ElfW(Phdr))) != 0) {
    return false;
  }
  for (int i = 0; i < one.dlpi_phnum; i++) {
    const ElfW(Phdr)& header = one.dlpi_phdr[i];
    auto* mine = reinterpret_cast<const void*>(one.dlpi_addr + header.p_vaddr);
    auto* theirs = reinterpret_cast<const void*>(other.dlpi_addr + header.p_vaddr);
    if (header.p_type == PT_NOTE && std::memcmp(mine, theirs, header.p_memsz) != 0) return false;
  }
  return true;
}

inline uintptr_t find_distance() {
  auto here = reinterpret_cast<uintptr_t>(find_distance);
  dl_phdr_info own = got::library_at(here);
  dl_phdr_info first =
      got::find_library([&](const dl_phdr_info& library) { return is_same_build(own, library); });
  uintptr_t distance = first.dlpi_addr - own.dlpi_addr;
  stay_loaded(reinterpret_cast<void*>(here + distance));
  return distance;
}

inline uintptr_t distance() {
  static const uintptr_t found = find_distance();
  return found;
}

}  // namespace first_copy

// The same function in the first copy of this build, which then stays loaded. Call it first from a
// static initializer: no library is unloaded while those run.
template <typename Function>
Function* in_first_copy(Function* function) {
  return reinterpret_cast<Function*>(reinterpret_cast<uintptr_t>(function) +
                                     first_copy::distance());
}

}  // namespace jfabric
