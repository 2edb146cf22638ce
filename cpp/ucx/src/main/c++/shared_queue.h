// The queue in shared memory through which all peers write to one worker. A sender claims a slot,
// fills it and publishes it. One that is killed in between would stop the queue for everyone.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

namespace jfabric::ucx {

// Confined as its port is.
class SharedQueue {
 public:
  // The reading side, as UCX 1.13 to 1.22 lay it out.
  struct Reader;

  // Calls `make`, which tells whether it made a worker. Empty unless that has a queue of the known
  // layout.
  static std::optional<SharedQueue> of_worker_made_by(const std::function<bool()>& make);

  // Call it at every poll. It skips a slot whose writer is certain to be dead. True from time to
  // time while a slot that cannot be skipped has stopped the queue for longer than `patience`.
  bool polled(std::chrono::milliseconds patience) { return ++polls_ == 0 && keep_moving(patience); }

  // The same, for a worker that is about to sleep.
  bool keep_moving(std::chrono::milliseconds patience);

  // Whether a slot has stopped the queue for a while. UCX then never lets the worker sleep.
  bool is_blocked() const;

  // Lets the peers' keepalive find the worker gone, although its process may live on.
  void close();

 private:
  explicit SharedQueue(const Reader* reader);

  const Reader* reader_;
  uint8_t polls_ = 0;
  std::chrono::steady_clock::time_point next_look_{};
  std::optional<uint64_t> stuck_at_;
  std::chrono::steady_clock::time_point stuck_since_{};
  bool stayed_ = false;
  uint64_t deaths_;
  // Only slots before this one can have been claimed by a process that has died.
  uint64_t suspect_below_ = 0;
};

}  // namespace jfabric::ucx
