#pragma once

#include <ucp/api/ucp.h>

#include <cstdint>
#include <vector>

namespace jfabric::ucx {

// The parts of one gathered or scattered message. Confined as its port is.
class PartList {
 public:
  PartList(const int64_t* addresses, const int64_t* lengths, int32_t count);

  // For the datatype of ucp_dt_make_iov. That takes no memory handles, so on RDMA a send would
  // register each part anew.
  ucp_dt_iov_t* data() { return parts_.data(); }

  // A datatype whose buffer is a PartList in host memory, which a send copies to UCX's buffers.
  static ucs_status_t make_datatype(ucp_datatype_t* datatype);

 private:
  size_t pack(size_t offset, char* to, size_t room);

  std::vector<ucp_dt_iov_t> parts_;
  size_t length_ = 0;
  // The part where the last fragment ended, and its offset in the message.
  size_t index_ = 0;
  size_t start_ = 0;
};

}  // namespace jfabric::ucx
