// Lets a stream of small messages gather in an shm queue, as an adapter coalesces its interrupts.
//
// A receiver that keeps up with its sender takes the queue's lock and cache lines from it for every
// message, which halves the rate. So it leaves the queue alone for some microseconds after a poll.
// Traffic that is answered, or sparse, never comes to wait. Confined as the port is.
#pragma once

#include <rdma/fi_eq.h>

#include <algorithm>
#include <chrono>

#include "endpoint.h"

namespace jfabric::ofi {

class Coalescer {
 public:
  void before_poll() {
    waited_ = must_wait_;
    if (!must_wait_) return;
    must_wait_ = false;
    while (Clock::now() < until_) {
    }
  }

  void transmitted() { unanswered_ = std::max(0, unanswered_ - kMessagesPerAnswer); }

  // `is_caught_up()` tells whether no message waits for its receive.
  template <typename Test>
  void after_poll(const CompletionBatch& batch, Test is_caught_up) {
    int count = static_cast<int>(batch.count);
    if (waited_ && count < kWorthwhile) unanswered_ = 0;
    if (count == 0) return;
    unanswered_ = std::min(unanswered_ + count, 2 * kStream);
    if (unanswered_ < kStream || count >= kEnough || !is_caught_up()) return;
    size_t longest = 0;
    for (int index = 0; index < count; index++) {
      if ((batch.entries[index].flags & FI_RECV) == 0) return;
      longest = std::max(longest, batch.entries[index].len);
    }
    if (longest > kLongest) return;
    must_wait_ = true;
    until_ = Clock::now() + kLeastTime + std::chrono::nanoseconds(longest);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // In messages: how many make a stream, and how many one transmission answers.
  static constexpr int kStream = 64;
  static constexpr int kMessagesPerAnswer = 8;
  // A wait that gathers fewer than the first was in vain. After the second, none is needed.
  static constexpr int kWorthwhile = 3;
  static constexpr int kEnough = 16;
  // Each byte of the longest message adds a nanosecond.
  static constexpr std::chrono::microseconds kLeastTime{3};
  static constexpr size_t kLongest = 4096;

  int unanswered_ = 0;
  bool must_wait_ = false;
  bool waited_ = false;
  Clock::time_point until_;
};

}  // namespace jfabric::ofi
