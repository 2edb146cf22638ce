// A libfabric provider for tests, which takes the name and the rules of one adapter's provider.
//
// It is a model of that provider's source, and says nothing about the adapter. STRICT_PROFILE names
// the profile. With STRICT_TRACE set, it prints what would only be slow on the adapter.
#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace strict {

enum class Adapter { verbs, efa, cxi, opx, psm3 };

struct Profile {
  Adapter adapter;
  const char* name;
  // The rest is for the providers that have their own reliable endpoints.
  const char* domain;
  int mr_mode;
  size_t send_parts;
  size_t receive_parts;
  size_t inject_size;
  // The longest message that is sent without a rendezvous.
  size_t eager_size;
  uint64_t max_message;
  uint64_t tag_bits;
  // What an operation towards a dead peer gives; 0 if it never completes.
  int dead_peer;
};

extern const Profile* profile;

inline bool is(Adapter adapter) { return profile->adapter == adapter; }

void trace(const std::string& fact);
// For what would end the process or damage memory on the adapter.
[[noreturn]] void violation(const char* what);

// verbs.cpp
int verbs_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
                  const fi_info* hints, fi_info** found);
int verbs_fabric(fi_fabric_attr* attributes, fid_fabric** made, void* context);

// objects.cpp
int rdm_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
                const fi_info* hints, fi_info** found);
int rdm_fabric(fi_fabric_attr* attributes, fid_fabric** made, void* context);

}  // namespace strict
