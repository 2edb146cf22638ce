#pragma once

#include <stdint.h>

// Sets an environment variable unless it is set already. Returns 1 if this call set it, 0 if it was
// left alone, or a negative errno. Other threads may call getenv meanwhile.
int32_t jf_setenv_if_unset(const char* name, const char* value);

// Puts this thread in the C locale, until it passes the result to jf_locale_restore.
int64_t jf_locale_use_c();
void jf_locale_restore(int64_t outer);

// Loads a shared library from wherever the dynamic linker looks. Returns 1 if it is there, else 0.
int32_t jf_load_installed(const char* name);

// Records the action of every signal. Returns a handle for jf_signals_restore, or 0 without memory.
int64_t jf_signals_save();

// Puts back every recorded action that a library has replaced since, and frees the handle. Returns
// how many it put back.
int32_t jf_signals_restore(int64_t saved);

// Tells whether jf_fence_all_threads can work: a kernel or a seccomp filter may forbid it.
bool jf_can_fence_all_threads();

// Makes every thread of the process pass a full memory barrier. Returns 0 or a negative errno.
int32_t jf_fence_all_threads();
