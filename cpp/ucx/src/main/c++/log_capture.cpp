#include "log_capture.h"

#include <ucs/debug/log_def.h>

#include <cstdio>
#include <cstring>

#include "handles.h"
#include "jfabric/first_copy.h"
#include "jfabric/ucx.h"
#include "thread_state.h"

namespace jfabric::ucx {
namespace {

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
  ThreadState& state = thread_state();
  if (state.captures == 0) {
    if (!is_read_of_no_socket(format, arguments)) return UCS_LOG_FUNC_RC_CONTINUE;
  } else if (state.captured[0] == '\0') {
    std::vsnprintf(state.captured, sizeof(state.captured), format, arguments);
  }
  // Whoever raised UCX_LOG_LEVEL wants to see everything.
  return ucs_global_opts.log_component.log_level > UCS_LOG_LEVEL_WARN ? UCS_LOG_FUNC_RC_CONTINUE
                                                                      : UCS_LOG_FUNC_RC_STOP;
}

void install() { [[maybe_unused]] static const bool once = (ucs_log_push_handler(on_log), true); }

}  // namespace

LogCapture::LogCapture() {
  in_first_copy(install)();
  ThreadState& state = thread_state();
  if (state.captures++ == 0) state.captured[0] = '\0';
}

LogCapture::~LogCapture() { thread_state().captures--; }

}  // namespace jfabric::ucx

int32_t jf_ucx_captured_log(int8_t* out, int32_t capacity) {
  return jfabric::ucx::copy_out(jfabric::ucx::thread_state().captured, out, capacity);
}
