#include "log_capture.h"

#include <ucs/debug/log_def.h>

#include <cstdio>
#include <cstring>

#include "handles.h"
#include "jfabric/got.h"
#include "jfabric/ucx.h"

namespace jfabric::ucx {
namespace {

thread_local int depth = 0;
thread_local char first[400];

// When an endpoint takes over a socket, tcp may still read through the former owner in that round.
// That fails for want of a descriptor, and the new owner gets the data.
bool is_read_of_no_socket(const char* format, va_list arguments) {
  char text[160];
  va_list copy;
  va_copy(copy, arguments);
  std::vsnprintf(text, sizeof(text), format, copy);
  va_end(copy);
  return std::strstr(text, "recv(-1) failed") != nullptr;
}

ucs_log_func_rc_t on_log(const char*, unsigned, const char*, ucs_log_level_t level,
                         const ucs_log_component_config_t*, const char* format, va_list arguments) {
  if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
  if (depth == 0) {
    if (!is_read_of_no_socket(format, arguments)) return UCS_LOG_FUNC_RC_CONTINUE;
  } else if (first[0] == '\0') {
    std::vsnprintf(first, sizeof(first), format, arguments);
  }
  // Whoever raised UCX_LOG_LEVEL wants to see everything.
  return ucs_global_opts.log_component.log_level > UCS_LOG_LEVEL_WARN ? UCS_LOG_FUNC_RC_CONTINUE
                                                                      : UCS_LOG_FUNC_RC_STOP;
}

bool install() {
  stay_loaded(reinterpret_cast<void*>(on_log));
  ucs_log_push_handler(on_log);
  return true;
}

}  // namespace

LogCapture::LogCapture() {
  [[maybe_unused]] static const bool installed = install();
  if (depth++ == 0) {
    first[0] = '\0';
  }
}

LogCapture::~LogCapture() { depth--; }

}  // namespace jfabric::ucx

int32_t jf_ucx_captured_log(int8_t* out, int32_t capacity) {
  return jfabric::ucx::copy_out(jfabric::ucx::first, out, capacity);
}
