// Two workers number their endpoints to each other, and equal numbers are a pair. Below that, tcp
// numbers its own, and equal numbers share a socket.

#include <netinet/in.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>

#include "duplicate_wireup.h"
#include "thread_state.h"
#include "workarounds.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] uint64_t ucs_conn_match_get_next_sn(void* counters, const void* peer);
[[gnu::weak]] ucp_ep_h ucp_ep_match_retrieve(ucp_worker_h worker, uint64_t peer, uint16_t number,
                                             int queue);
}

namespace jfabric::ucx {
namespace {

// How many endpoint numbers there are, and what UCX hands out once they are used up.
constexpr int64_t kNumbers = UINT16_MAX;

// UCX 1.13 to 1.22 would refuse every connection after the last number. Each lap is counted under a
// name of its own, since a counter cannot be reset.
uint64_t next_endpoint_number(void* counters, const void* peer) {
  uint64_t name;
  std::memcpy(&name, peer, sizeof(name));
  for (;; name++) {
    uint64_t number = ucs_conn_match_get_next_sn(counters, &name);
    if (number != kNumbers || !thread_state().may_reuse_number) return number;
  }
}

// The number of the endpoint that this thread is about to make, or made last.
thread_local std::optional<uint16_t> endpoint_number;

// UCX looks for an endpoint before it makes one, whether for us or for a peer that calls.
ucp_ep_h find_endpoint(ucp_worker_h worker, uint64_t peer, uint16_t number, int queue) {
  endpoint_number = number;
  // An endpoint that UCX made for a caller, and that was never asked for, must not wait for the
  // next lap.
  auto half_a_lap_ago = static_cast<uint16_t>((number + kNumbers / 2) % kNumbers);
  while (thread_state().may_reuse_number &&
         ucp_ep_match_retrieve(worker, peer, half_a_lap_ago, queue) != nullptr) {
  }
  ucp_ep_h found = ucp_ep_match_retrieve(worker, peer, number, queue);
  if (found != nullptr) note_found(found);
  return found;
}

// Socket numbers that tcp's counters have passed, and that no socket has got.
class Skipped {
 public:
  Skipped(void* counters, const void* peer) : counters_(counters), peer_(bytes_of(peer)) {}

  void add(int64_t number) {
    // Some are never asked for. One that is forgotten costs its connection a second socket.
    constexpr size_t kMost = 1 << 14;
    if (all().size() == kMost) all().clear();
    all().emplace(counters_, peer_, number);
  }

  bool take(int64_t number) { return all().erase({counters_, peer_, number}) != 0; }

 private:
  using Entries = std::set<std::tuple<void*, std::string, int64_t>>;

  static std::string bytes_of(const void* address) {
    bool v4 = static_cast<const sockaddr*>(address)->sa_family == AF_INET;
    return {static_cast<const char*>(address), v4 ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)};
  }

  // Never destroyed, since other threads may connect while the process ends.
  static Entries& all() {
    static auto* entries = new Entries;
    return *entries;
  }

  static inline std::mutex mutex_;
  const std::lock_guard<std::mutex> lock_{mutex_};
  void* const counters_;
  const std::string peer_;
};

uint64_t unmatched_number() {
  static std::atomic<uint64_t> next = uint64_t{1} << 62 | uint64_t{std::random_device{}()} << 28;
  return next++;
}

// In UCX 1.13 to 1.22, if handshakes overtake each other, endpoints that are no pair would share a
// socket. Closing one in the middle of a message blocks that for good, and the other's flushes
// never end. So a socket gets its endpoint's number, or failing that, one that the peer does not
// have.
uint64_t next_socket_number(void* counters, const void* peer) {
  constexpr int64_t kMostSkipped = 1024;
  auto next = [=] { return static_cast<int64_t>(ucs_conn_match_get_next_sn(counters, peer)); };
  int64_t number = next();
  // Of all laps, the one that is nearest to the counter.
  int64_t ahead =
      (endpoint_number.value_or(number % kNumbers) - number % kNumbers + kNumbers) % kNumbers;
  int64_t wanted = number + (ahead <= kMostSkipped ? ahead : ahead - kNumbers);
  Skipped skipped(counters, peer);
  for (; number < wanted; number = next()) skipped.add(number);
  if (number != wanted) skipped.add(number);
  // Even a fresh number may be listed, by counters that once were at this address.
  return skipped.take(wanted) || number == wanted ? wanted : unmatched_number();
}

}  // namespace

void plan_endpoint_numbers(RedirectionGroup& group) {
  group.add(ucp_worker_destroy, "ucp_ep_match_retrieve", find_endpoint);
  group.add(ucp_worker_destroy, "ucs_conn_match_get_next_sn", next_endpoint_number);
}

void plan_socket_numbers(RedirectionGroup& group) {
  group.add(uct_query_components, "ucs_conn_match_get_next_sn", next_socket_number);
}

}  // namespace jfabric::ucx
