// The records through which a backend's native callbacks tell Java what happened.
// io.jfabric.host.CompletionReader and io.jfabric.spi.Status are the Java twins.
#ifndef JFABRIC_COMPLETIONS_H
#define JFABRIC_COMPLETIONS_H

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>

namespace jfabric {

constexpr int32_t kDone = 0;
constexpr int32_t kPending = 1;
constexpr int32_t kAgain = 2;

constexpr int64_t kNoPeer = -1;
constexpr int64_t kEndedPeer = -2;

enum class ErrorKind : int32_t { failed = 1, cancelled, truncated, peer_lost, access_denied };

// `code` is the magnitude of the library's own error code.
constexpr int32_t error_status(ErrorKind kind, int32_t code) {
  return -(static_cast<int32_t>(kind) << 16 | (code & 0xffff));
}

enum class RecordKind : int32_t {
  completed,            // subject: token; status, length, data: tag
  peer_failed,          // subject: peer; status
  active_inline,        // subject: peer; status: id; header, header_length, data, length
  active_rendezvous,    // the same, with the rendezvous handle in data
  connection_requested  // subject: request; status: listener
};

struct Record {
  RecordKind kind;
  int32_t status;
  int64_t subject;
  int64_t length;
  int64_t data;
  int64_t header;
  int64_t header_length;
};
static_assert(sizeof(Record) == 48, "CompletionReader relies on this layout");

// Java reads records [0, n) after a poll returned n. Records that arrive while it reads, from
// inside a submit, queue up behind those. None is dropped, and their order is kept.
class Completions {
 public:
  // Room for a completion of every slot, and for what usually arrives unasked.
  explicit Completions(int32_t slots)
      : capacity_(slots + kUnasked), records_(new Record[capacity_]) {}

  int64_t address() const { return reinterpret_cast<int64_t>(records_.get()); }
  int32_t capacity() const { return capacity_; }

  // Whether there are records that Java has not been shown.
  bool has_news() const { return count_ > shown_ || !spill_.empty(); }

  void push(const Record& record) {
    // Nothing has spilled while there is room.
    *(count_ < capacity_ ? &records_[count_++] : spill()) = record;
  }

  // Takes a peer's name off its active messages, since Java may not have read them yet.
  void disown_messages(int64_t peer) {
    auto disown = [peer](Record& record) {
      bool active =
          record.kind == RecordKind::active_inline || record.kind == RecordKind::active_rendezvous;
      if (active && record.subject == peer) record.subject = kEndedPeer;
    };
    std::for_each(records_.get(), records_.get() + count_, disown);
    std::for_each(spill_.begin(), spill_.end(), disown);
  }

  // First step of a poll: drops what the last poll showed.
  void drop_shown() {
    if (shown_ == 0) {
      return;
    }
    count_ -= shown_;
    // Nothing has spilled unless the table was full.
    if (count_ > 0 || shown_ == capacity_) {
      keep_unshown();
    }
    shown_ = 0;
  }

  // Last step of a poll: the number of records for Java.
  int32_t show() { return shown_ = count_; }

 private:
  static constexpr int32_t kUnasked = 256;

  [[gnu::cold, gnu::noinline]] Record* spill() { return &spill_.emplace_back(); }

  [[gnu::noinline]] void keep_unshown() {
    std::memmove(records_.get(), records_.get() + shown_, count_ * sizeof(Record));
    for (; count_ < capacity_ && !spill_.empty(); spill_.pop_front()) {
      records_[count_++] = spill_.front();
    }
  }

  int32_t capacity_;
  std::unique_ptr<Record[]> records_;
  int32_t count_ = 0;
  int32_t shown_ = 0;
  std::deque<Record> spill_;
};

}  // namespace jfabric

#endif
