#pragma once

namespace jfabric::ucx {

// While one exists, the warnings and errors that UCX logs on this thread are not printed. The first
// is kept for jf_ucx_captured_log, so that it reaches the user inside an exception.
class LogCapture {
 public:
  LogCapture();
  ~LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
};

}  // namespace jfabric::ucx
