#include "profile.h"

#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace strict {
namespace {

constexpr int kBasic = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

// From efa_prov_info.c, cxip_info.c, fi_opx.h and psmx3_attr.c of libfabric 2.6.
// clang-format off
const Profile kProfiles[] = {
    {Adapter::verbs, "verbs", "", kBasic | FI_MR_LOCAL, 0, 0, 0, 0, 0, 0, 0},
    {Adapter::efa, "efa", "rdmap0s6-rdm", kBasic | FI_MR_LOCAL,
     4, 4, 4096, 65536, UINT64_MAX, UINT64_MAX, FI_ECONNABORTED},
    {Adapter::cxi, "cxi", "cxi0", FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT,
     1, 1, 192, 16384, UINT32_MAX, UINT64_MAX >> 16, FI_EHOSTUNREACH},
    {Adapter::opx, "opx", "hfi1_0", 0, 1, 1, 16, 16384, UINT64_MAX, UINT64_MAX, 0},
    {Adapter::psm3, "psm3", "irdma0", 0, 13, 1, 64, 64000, 0xfffff000, UINT64_MAX >> 4, 0}};
// clang-format on

}  // namespace

const Profile* profile;

void trace(const std::string& fact) {
  static const bool wanted = getenv("STRICT_TRACE") != nullptr;
  if (wanted) fprintf(stderr, "strict: %s.\n", fact.c_str());
}

void violation(const char* what) {
  fprintf(stderr, "strict: on %s, %s.\n", profile->name, what);
  abort();
}

}  // namespace strict

extern "C" __attribute__((visibility("default"))) fi_provider* fi_prov_ini() {
  using namespace strict;
  static fi_provider provider{};
  const char* wanted = getenv("STRICT_PROFILE");
  for (const Profile& known : kProfiles) {
    if (wanted != nullptr && strcmp(wanted, known.name) == 0) profile = &known;
  }
  if (profile == nullptr) return nullptr;
  // Of two providers with one name, libfabric hides the older.
  provider.version = FI_VERSION(999, 0);
  provider.fi_version = fi_version();
  provider.name = profile->name;
  provider.getinfo = is(Adapter::verbs) ? verbs_getinfo : rdm_getinfo;
  provider.fabric = is(Adapter::verbs) ? verbs_fabric : rdm_fabric;
  return &provider;
}
