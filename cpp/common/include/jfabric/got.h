// Redirects the calls that a shared library makes through its global offset table (GOT).
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

namespace jfabric {
namespace got {

inline const ElfW(Phdr) *
    segment(const dl_phdr_info& library, ElfW(Word) type, uintptr_t holding = 0) {
  for (int i = 0; i < library.dlpi_phnum; i++) {
    const ElfW(Phdr)& header = library.dlpi_phdr[i];
    bool holds = holding == 0 || holding - (library.dlpi_addr + header.p_vaddr) < header.p_memsz;
    if (header.p_type == type && holds) return &header;
  }
  return nullptr;
}

inline uintptr_t dynamic_value(const dl_phdr_info& library, ElfW(Sxword) tag) {
  auto* entry =
      reinterpret_cast<ElfW(Dyn)*>(library.dlpi_addr + segment(library, PT_DYNAMIC)->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

template <typename T>
const T* dynamic_table(const dl_phdr_info& library, ElfW(Sxword) tag) {
  // Some loaders have added the base already.
  uintptr_t value = dynamic_value(library, tag);
  return reinterpret_cast<const T*>(value < library.dlpi_addr ? value + library.dlpi_addr : value);
}

inline bool overwrite(const dl_phdr_info& library, uintptr_t entry, void* value) {
  size_t page_size = sysconf(_SC_PAGESIZE);
  uintptr_t start = entry / page_size * page_size;
  auto* page = reinterpret_cast<void*>(start);
  // The loader protects only the pages that end within this segment.
  bool read_only = segment(library, PT_GNU_RELRO, start + page_size - 1) != nullptr;
  if (read_only && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(reinterpret_cast<void**>(entry), value, __ATOMIC_RELEASE);
  if (read_only) mprotect(page, page_size, PROT_READ);
  return true;
}

// The first loaded library that passes a test.
template <typename Test>
dl_phdr_info find_library(Test test) {
  struct Search {
    Test test;
    dl_phdr_info found{};
  } search{test};
  auto visit = [](dl_phdr_info* library, size_t, void* context) -> int {
    Search& search = *static_cast<Search*>(context);
    if (!search.test(*library)) return 0;
    search.found = *library;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

inline dl_phdr_info library_at(uintptr_t address) {
  return find_library(
      [=](const dl_phdr_info& library) { return segment(library, PT_LOAD, address) != nullptr; });
}

// Where a library keeps the address of the function `name`.
inline std::vector<uintptr_t> entries(const dl_phdr_info& library, const char* name) {
  std::vector<uintptr_t> found;
  const auto* symbols = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB);
  const char* names = dynamic_table<char>(library, DT_STRTAB);
  for (auto [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
    const auto* relocations = dynamic_table<ElfW(Rela)>(library, table);
    for (size_t i = 0; i < dynamic_value(library, size) / sizeof(*relocations); i++) {
      if (std::strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name) == 0) {
        found.push_back(library.dlpi_addr + relocations[i].r_offset);
      }
    }
  }
  return found;
}

}  // namespace got

// Keeps the library that holds an address from being unloaded, once another points into it.
inline void stay_loaded(const void* inside) {
  Dl_info library;
  if (dladdr(inside, &library) != 0) {
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

// Makes the calls that one shared library makes to the function `name` go to `replacement`. The
// library is the one that holds the function `inside`. Only its GOT changes: no code is
// patched, and no other library is affected. False if it has no such entry. If the entry was bound,
// `previous` gets its old target, which may belong to another class loader's copy of this code.
template <typename Inside, typename Replacement>
bool redirect(Inside* inside, const char* name, Replacement* replacement,
              Replacement** previous = nullptr) {
  stay_loaded(reinterpret_cast<void*>(replacement));
  dl_phdr_info library = got::library_at(reinterpret_cast<uintptr_t>(inside));
  bool done = false;
  for (uintptr_t entry : got::entries(library, name)) {
    uintptr_t target = *reinterpret_cast<uintptr_t*>(entry);
    // An entry that is not bound yet leads into the library itself.
    if (previous != nullptr && got::segment(library, PT_LOAD, target) == nullptr) {
      *previous = reinterpret_cast<Replacement*>(target);
    }
    done |= got::overwrite(library, entry, reinterpret_cast<void*>(replacement));
  }
  return done;
}

}  // namespace jfabric
