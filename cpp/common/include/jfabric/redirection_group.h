#pragma once

#include <string>
#include <vector>

#include "jfabric/got.h"

namespace jfabric {

// Redirections that depend on each other, and are installed wholly or not at all. One thread at a
// time uses it.
class RedirectionGroup {
 public:
  // `title` names the library in an obstacle.
  explicit RedirectionGroup(const char* title) : title_(title) {}

  // As `redirect`, but nothing changes before `install`, which keeps the order of these calls.
  template <typename Inside, typename Replacement>
  void add(Inside* inside, const char* name, Replacement* replacement) {
    dl_phdr_info library = got::library_at(reinterpret_cast<uintptr_t>(inside));
    std::vector<uintptr_t> entries = got::entries(library, name);
    require(dlsym(RTLD_DEFAULT, name) != nullptr, name);
    if (entries.empty()) {
      refuse("This build of " + title_ + " binds its own calls when it is linked, as with " +
             "-Bsymbolic-functions, Ubuntu's default. Use a build without that flag.");
    }
    for (uintptr_t entry : entries) {
      if (is_wrapper(library, *reinterpret_cast<void**>(entry))) {
        refuse("Another version of jfabric, or another tool, has redirected " + title_ +
               "'s calls in this process. Restart the JVM with one version.");
      }
      replace(reinterpret_cast<void**>(entry), reinterpret_cast<void*>(replacement));
    }
  }

  // For a function pointer in a library's data.
  void replace(void** word, void* replacement) { changes_.push_back({word, replacement}); }

  // For a symbol that the wrappers use.
  void require(bool present, const char* name) {
    if (!present) refuse("This build of " + title_ + " lacks " + name + ". Use another build.");
  }

  void refuse(const std::string& obstacle) {
    if (obstacle_.empty()) obstacle_ = obstacle;
  }

  // Why it cannot be installed, and the remedy; empty if it can.
  const std::string& obstacle() const { return obstacle_; }

  bool install() {
    if (!obstacle_.empty()) return false;
    for (size_t done = 0; done < changes_.size(); done++) {
      stay_loaded(changes_[done].other);
      if (changes_[done].swap()) continue;
      while (done > 0) changes_[--done].swap();
      refuse("This process may not write to " + title_ + "'s GOT. Allow mprotect.");
      return false;
    }
    return true;
  }

 private:
  struct Change {
    void** word;
    void* other;

    bool swap() {
      auto at = reinterpret_cast<uintptr_t>(word);
      void* old = *word;
      if (!got::overwrite(got::library_at(at), at, other)) return false;
      other = old;
      return true;
    }
  };

  // An entry that is not bound yet leads into its library, and a bound one to an exported symbol.
  static bool is_wrapper(const dl_phdr_info& library, void* target) {
    Dl_info place;
    return got::segment(library, PT_LOAD, reinterpret_cast<uintptr_t>(target)) == nullptr &&
           (dladdr(target, &place) == 0 || place.dli_saddr != target);
  }

  std::string title_;
  std::string obstacle_;
  std::vector<Change> changes_;
};

}  // namespace jfabric
