#include "shared_queue.h"

#include <ucp/api/ucp.h>
#include <uct/api/uct.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "foreign_writers.h"
#include "thread_state.h"
#include "workarounds.h"
#include "writers.h"

// Weak, because they are no part of UCX's stable interface.
extern "C" {
[[gnu::weak]] void uct_mm_iface_set_fifo_ptrs(void* memory, void** control, void** slots);
[[gnu::weak]] void uct_ep_keepalive_check(uct_ep_h lane, unsigned long* start_time, pid_t process,
                                          unsigned flags, uct_completion_t* completion);
[[gnu::weak]] unsigned long ucs_sys_get_proc_create_time(pid_t process);
}

namespace jfabric::ucx {
namespace {

constexpr std::chrono::milliseconds kLookEvery{100};
// What stands in a slot before an inline message.
constexpr size_t kSlotHeader = 28;
constexpr uint8_t kOddLap = 1 << 0;
constexpr uint8_t kInline = 1 << 1;
// UCP numbers its messages from 1.
constexpr uint8_t kFillerId = 0;

struct Slot {
  uint8_t flags;
  uint8_t id;
  uint16_t length;
};

}  // namespace

struct SharedQueue::Reader {
  QueueControl* control;
  Slot* first;
  Slot* next;
  uint64_t position;
  uint8_t lap_shift;
  unsigned mask;
  // Slots are released when the position has none of these bits.
  uint64_t release_mask;

  uint64_t claimed() const { return control->claimed_slots(); }

  uint8_t lap() const { return (position >> lap_shift) & kOddLap; }

  bool is_stuck() const {
    return claimed() > position &&
           (__atomic_load_n(&next->flags, __ATOMIC_ACQUIRE) & kOddLap) != lap();
  }

  bool is_new() const {
    return next == first && position == 0 && lap_shift < 32 && mask == (1U << lap_shift) - 1 &&
           control->owner == getpid() && claimed() == 0 && first->flags == kOddLap;
  }
};

namespace {

thread_local bool opening = false;
thread_local const SharedQueue::Reader* found = nullptr;

// UCX calls this for the queue of an interface that opens, and for that of each peer.
void note_queue(void* memory, void** control, void** slots) {
  uct_mm_iface_set_fifo_ptrs(memory, control, slots);
  if (!opening) {
    const auto* queue = static_cast<QueueControl*>(*control);
    if (queue->writers == 0) note_foreign_writer(queue->owner);
  } else if (slots == control + 1) {
    found = reinterpret_cast<SharedQueue::Reader*>(control);
  }
}

ucs_status_t open_interface(uct_md_h domain, uct_worker_h worker, const uct_iface_params_t* params,
                            const uct_iface_config_t* config, uct_iface_h* interface) {
  found = nullptr;
  opening = true;
  ucs_status_t status = uct_iface_open(domain, worker, params, config, interface);
  opening = false;
  uct_am_callback_t ignore = [](void*, void*, size_t, unsigned) { return UCS_OK; };
  uct_iface_attr_t limits;
  bool usable = status == UCS_OK && found != nullptr && found->is_new() &&
                uct_iface_query(*interface, &limits) == UCS_OK &&
                uct_iface_set_am_handler(*interface, kFillerId, ignore, nullptr, 0) == UCS_OK;
  if (usable) {
    size_t size = (found->mask + size_t{1}) * (kSlotHeader + limits.cap.am.max_short);
    Writers::place(*found->control, reinterpret_cast<const char*>(found->first) + size);
    // Otherwise slots that were read, and not yet released, could reach into the reserve.
    if (found->release_mask <= found->mask / 2) found->control->capacity = found->mask + 1;
    thread_state().queue_reader = found;
  }
  return status;
}

thread_local unsigned long known_start_time = 0;

// In UCX 1.13 to 1.22, the keepalive opens a file of /proc. Out of descriptors, it would find every
// peer dead.
void check_process(uct_ep_h lane, unsigned long* start_time, pid_t process, unsigned flags,
                   uct_completion_t* completion) {
  known_start_time = *start_time;
  uct_ep_keepalive_check(lane, start_time, process, flags, completion);
  known_start_time = 0;
}

unsigned long start_time_of(pid_t process) {
  errno = 0;
  unsigned long time = ucs_sys_get_proc_create_time(process);
  bool unread = time == 0 && (errno == EMFILE || errno == ENFILE);
  return unread && process > 0 && (kill(process, 0) == 0 || errno != ESRCH) ? known_start_time
                                                                            : time;
}

}  // namespace

void plan_queue_reader(RedirectionGroup& group) {
  auto* uct = uct_query_components;
  group.add(ucp_worker_destroy, "uct_iface_open", open_interface);
  group.add(uct, "uct_mm_iface_set_fifo_ptrs", note_queue);
  group.add(uct, "ucs_sys_get_proc_create_time", start_time_of);
  group.add(uct, "uct_ep_keepalive_check", check_process);
}

std::optional<SharedQueue> SharedQueue::of_worker_made_by(const std::function<bool()>& make) {
  const void*& reader = thread_state().queue_reader;
  reader = nullptr;
  if (!make() || reader == nullptr) return std::nullopt;
  return SharedQueue(static_cast<const Reader*>(reader));
}

SharedQueue::SharedQueue(const Reader* reader)
    : reader_(reader), deaths_(foreign_writer_deaths()) {}

// A living writer would fill its slot later, on top of another's message. Its name stands from
// before its claim until it is done, so the order of these steps cannot miss it.
bool SharedQueue::keep_moving(std::chrono::milliseconds patience) {
  auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookEvery;
  bool stuck = reader_->is_stuck();
  Writers* writers = Writers::of(*reader_->control);
  auto scan = writers != nullptr ? writers->scan() : Writers::Scan{false, true};
  uint64_t deaths = foreign_writer_deaths();
  if (std::exchange(deaths_, deaths) != deaths || scan.some_died) {
    suspect_below_ = reader_->claimed();
  }
  if (stuck && reader_->position < suspect_below_ && !scan.some_may_live &&
      !any_foreign_writer_lives() && reader_->is_stuck()) {
    *reader_->next = {static_cast<uint8_t>(kInline | reader_->lap()), kFillerId, 0};
    stuck = false;
  }
  stayed_ = stuck && stuck_at_ == reader_->position;
  if (!stayed_) stuck_since_ = now;
  stuck_at_ = stuck ? std::optional(reader_->position) : std::nullopt;
  return stayed_ && now - stuck_since_ >= patience;
}

bool SharedQueue::is_blocked() const {
  return stayed_ && stuck_at_ == reader_->position && reader_->is_stuck();
}

void SharedQueue::close() { __atomic_store_n(&reader_->control->owner, -1, __ATOMIC_RELEASE); }

}  // namespace jfabric::ucx
