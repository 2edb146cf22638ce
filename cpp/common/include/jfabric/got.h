// Redirects the calls that a shared library makes through its global offset table (GOT).
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace jfabric {
namespace got {

struct Redirection {
  uintptr_t inside;
  const char* name;
  void* replacement;
  bool done = false;
  void* previous = nullptr;
};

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

inline void search(const dl_phdr_info& library, ElfW(Sxword) table, ElfW(Sxword) table_size,
                   Redirection& wanted) {
  const auto* symbols = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB);
  const char* names = dynamic_table<char>(library, DT_STRTAB);
  const auto* relocations = dynamic_table<ElfW(Rela)>(library, table);
  for (size_t i = 0; i < dynamic_value(library, table_size) / sizeof(*relocations); i++) {
    if (std::strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, wanted.name) ==
        0) {
      uintptr_t entry = library.dlpi_addr + relocations[i].r_offset;
      uintptr_t target = *reinterpret_cast<uintptr_t*>(entry);
      // An entry that is not bound yet leads into the library itself.
      if (wanted.previous != nullptr && segment(library, PT_LOAD, target) == nullptr) {
        *static_cast<uintptr_t*>(wanted.previous) = target;
      }
      wanted.done |= overwrite(library, entry, wanted.replacement);
    }
  }
}

inline int visit(dl_phdr_info* library, size_t, void* context) {
  Redirection& wanted = *static_cast<Redirection*>(context);
  if (segment(*library, PT_LOAD, wanted.inside) == nullptr) return 0;
  search(*library, DT_JMPREL, DT_PLTRELSZ, wanted);
  search(*library, DT_RELA, DT_RELASZ, wanted);
  return 1;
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
  got::Redirection wanted{reinterpret_cast<uintptr_t>(inside), name,
                          reinterpret_cast<void*>(replacement), false, previous};
  stay_loaded(wanted.replacement);
  dl_iterate_phdr(got::visit, &wanted);
  return wanted.done;
}

}  // namespace jfabric
