#include "part_list.h"

#include "handles.h"

namespace jfabric::ucx {

PartList::PartList(const int64_t* addresses, const int64_t* lengths, int32_t count)
    : parts_(count) {
  for (int32_t i = 0; i < count; i++) {
    parts_[i] = {pointer(addresses[i]), static_cast<size_t>(lengths[i])};
    length_ += lengths[i];
  }
}

ucs_status_t PartList::make_datatype(ucp_datatype_t* datatype) {
  ucp_generic_dt_ops_t operations{};
  operations.start_pack = [](void*, const void* list, size_t) { return const_cast<void*>(list); };
  operations.packed_size = [](void* list) { return static_cast<PartList*>(list)->length_; };
  operations.pack = [](void* list, size_t offset, void* to, size_t room) {
    return static_cast<PartList*>(list)->pack(offset, static_cast<char*>(to), room);
  };
  operations.finish = [](void*) {};
  return ucp_dt_create_generic(&operations, nullptr, datatype);
}

size_t PartList::pack(size_t offset, char* to, size_t room) {
  if (offset < start_) index_ = start_ = 0;
  size_t packed = 0;
  while (packed < room && index_ < parts_.size()) {
    const ucp_dt_iov_t& part = parts_[index_];
    size_t within = offset + packed - start_;
    if (within < part.length) {
      size_t bytes = std::min(room - packed, part.length - within);
      std::memcpy(to + packed, static_cast<const char*>(part.buffer) + within, bytes);
      packed += bytes;
    } else {
      start_ += part.length;
      index_++;
    }
  }
  return packed;
}

}  // namespace jfabric::ucx
