// Ways into a provider's objects, for the workarounds that its API has no call for.
#pragma once

#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace jfabric::ofi {

// The kernel reads the word before it refuses the call. Being mapped is not enough: a heap of
// malloc's ends in pages without access.
inline bool is_readable_word(uintptr_t address) {
  constexpr int kNoSuchAction = -1;
  return syscall(SYS_rt_sigprocmask, kNoSuchAction, address & -8, nullptr, 8) != 0 &&
         errno == EINVAL;
}

// A field may point to something smaller than a T. Reading on into its neighbour does no harm while
// the pages are there, but the sanitizer keeps bytes between objects that count as unreadable.
template <typename T>
bool is_readable(const T* value) {
  auto address = reinterpret_cast<uintptr_t>(value);
  bool mapped = address >= 8 && address % alignof(T) == 0 && is_readable_word(address) &&
                is_readable_word(address + sizeof(T) - 1);
#ifdef __SANITIZE_ADDRESS__
  return mapped && __asan_region_is_poisoned(const_cast<T*>(value), sizeof(T)) == nullptr;
#else
  return mapped;
#endif
}

// The first field of an object from malloc that points to a T which passes the test, or null.
template <typename T, typename Test>
T** find_field(void* object, Test passes) {
  auto* fields = static_cast<T**>(object);
  auto* end = fields + malloc_usable_size(object) / sizeof(T*);
  auto* found =
      std::find_if(fields, end, [&](T* value) { return is_readable(value) && passes(*value); });
  return found == end ? nullptr : found;
}

template <typename T, typename Test, typename Action>
void for_each_field(void* object, Test passes, Action act) {
  find_field<T>(object, [&](T& value) {
    if (passes(value)) act(&value);
    return false;
  });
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
