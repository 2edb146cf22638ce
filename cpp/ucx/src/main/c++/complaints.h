#pragma once

namespace jfabric::ucx {

// While one exists, the warnings and errors that UCX logs on this thread are not printed. The first
// is kept for jf_ucx_last_complaint, so that it reaches the user inside an exception.
class Complaints {
 public:
  Complaints();
  ~Complaints();
  Complaints(const Complaints&) = delete;
  Complaints& operator=(const Complaints&) = delete;
};

}  // namespace jfabric::ucx
