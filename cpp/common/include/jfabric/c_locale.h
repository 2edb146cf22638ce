#pragma once

#include <locale.h>

namespace jfabric {

// Puts this thread in the C locale while it exists. The JVM takes the process's locale from the
// environment, and both libraries read numbers and change letter case under it.
class CLocale {
 public:
  CLocale() : outer_(enter()) {}
  CLocale(const CLocale&) = delete;
  ~CLocale() { uselocale(outer_); }

  // Gives the locale to go back to.
  static locale_t enter() {
    static const locale_t c = newlocale(LC_ALL_MASK, "C", locale_t{});
    return uselocale(c);
  }

 private:
  const locale_t outer_;
};

}  // namespace jfabric
