#pragma once

#include "jfabric/c_locale.h"

namespace jfabric::ucx {

// While one exists, the warnings and errors that UCX logs on this thread are not printed. The first
// is kept for jf_ucx_captured_log, so that it reaches the user inside an exception. It stands
// around every call in which UCX reads settings or files, so it also holds the C locale.
class LogCapture {
 public:
  LogCapture();
  ~LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;

 private:
  CLocale locale_;
};

}  // namespace jfabric::ucx
