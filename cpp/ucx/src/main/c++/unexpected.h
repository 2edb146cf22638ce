// Ends the tagged messages that their senders can no longer finish: a rendezvous, and a message of
// which only some fragments came. UCX 1.13 to 1.22 keep both for ever, and let them take a receive.
#pragma once

#include <ucp/api/ucp.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <unordered_map>

namespace jfabric::ucx {

struct Port;

// Confined as its port is.
class UnexpectedMessages {
 public:
  using Clock = std::chrono::steady_clock;

  explicit UnexpectedMessages(Port& port) : port_(port) {}

  // A fragment does not name its sender, but on tcp its socket does.
  void reading(int socket) { socket_ = socket; }
  void socket_closed(int socket);
  void endpoint_ended();

  // Whether UCX should get it. `total` is 0 for all but a first fragment.
  bool admits_fragment(uint64_t message, size_t length, size_t total);
  bool admits_rendezvous(uint64_t endpoint_id);

  bool has_news() const { return news_; }
  bool needs_review() const { return news_ || (!partial_.empty() && socket_ < 0); }

  // Drops such messages, and fails the receives that they have taken. Call it outside UCX.
  void review();

 private:
  struct Partial {
    size_t total = 0;
    size_t arrived = 0;
    int socket = -1;
    bool orphaned = false;
    Clock::time_point heard{};
  };

  void drop_queued();
  void fail(uint64_t message);
  void fail_stalled();

  Port& port_;
  int socket_ = -1;
  bool news_ = false;
  bool may_hold_rendezvous_ = false;
  Clock::time_point last_end_{};
  std::unordered_map<uint64_t, Partial> partial_;
  // The latest messages that were failed on suspicion, and whose rest may yet come.
  std::deque<uint64_t> given_up_;
};

}  // namespace jfabric::ucx
