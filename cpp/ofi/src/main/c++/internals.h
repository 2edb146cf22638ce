// Ways into a provider's objects, for the workarounds that its API has no call for.
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace jfabric::ofi {

inline bool is_mapped(const void* address) {
  static const uintptr_t page = sysconf(_SC_PAGESIZE);
  unsigned char resident;
  return mincore(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) / page * page), 1,
                 &resident) == 0;
}

// The first field of an object from malloc that points to a T which passes the test, or null.
template <typename T, typename Test>
T** find_field(void* object, Test passes) {
  auto* fields = static_cast<T**>(object);
  auto* end = fields + malloc_usable_size(object) / sizeof(T*);
  auto* found = std::find_if(fields, end, [&](T* value) {
    return reinterpret_cast<uintptr_t>(value) % alignof(T) == 0 && is_mapped(value) &&
           is_mapped(reinterpret_cast<char*>(value + 1) - 1) && passes(*value);
  });
  return found == end ? nullptr : found;
}

// Takes the place of one object's table of functions, so that some of them can be replaced.
template <typename Table, typename Owner>
struct Hook {
  union {
    Table table;
    // A newer library's table may be longer.
    char room[256];
  };
  Table* original = nullptr;
  Owner* owner = nullptr;

  Table& install(Table*& slot, Owner* by) {
    memcpy(room, slot, std::clamp(slot->size, sizeof(Table), sizeof room));
    original = slot;
    owner = by;
    slot = &table;
    return table;
  }

  void remove(Table*& slot) {
    if (original != nullptr) slot = original;
  }

  static Hook& of(Table* installed) { return *reinterpret_cast<Hook*>(installed); }
};

}  // namespace jfabric::ofi
