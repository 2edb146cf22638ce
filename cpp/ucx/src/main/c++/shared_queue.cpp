#include "shared_queue.h"

#include <ucp/api/ucp.h>
#include <uct/api/uct.h>
#include <unistd.h>

#include <utility>

#include "jfabric/links.h"
#include "neighbours.h"

// Weak, because it is no part of UCX's stable interface.
extern "C" [[gnu::weak]] void uct_mm_iface_set_fifo_ptrs(void* memory, void** control,
                                                         void** slots);

namespace jfabric::ucx {
namespace {

constexpr std::chrono::seconds kPatience{1};
constexpr uint8_t kOddLap = 1 << 0;
constexpr uint8_t kInline = 1 << 1;
// UCP numbers its messages from 1.
constexpr uint8_t kFillerId = 0;

struct Control {
  uint64_t claimed;  // its top bit says that the reader sleeps
  char signal_address[120];
  uint64_t released;
  pid_t owner;
};

struct Slot {
  uint8_t flags;
  uint8_t id;
  uint16_t length;
};

}  // namespace

struct SharedQueue::Reader {
  Control* control;
  Slot* first;
  Slot* next;
  uint64_t position;
  uint8_t lap_shift;
  unsigned mask;

  uint64_t claimed() const {
    return __atomic_load_n(&control->claimed, __ATOMIC_ACQUIRE) & (UINT64_MAX >> 1);
  }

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
    note_neighbour(static_cast<Control*>(*control)->owner);
  } else if (slots == control + 1) {
    found = reinterpret_cast<SharedQueue::Reader*>(control);
  }
}

ucs_status_t open_interface(uct_md_h domain, uct_worker_h worker, const uct_iface_params_t* params,
                            const uct_iface_config_t* config, uct_iface_h* interface) {
  const SharedQueue::Reader* earlier = std::exchange(found, nullptr);
  opening = true;
  ucs_status_t status = uct_iface_open(domain, worker, params, config, interface);
  opening = false;
  uct_am_callback_t ignore = [](void*, void*, size_t, unsigned) { return UCS_OK; };
  bool usable = status == UCS_OK && found != nullptr && found->is_new() &&
                uct_iface_set_am_handler(*interface, kFillerId, ignore, nullptr, 0) == UCS_OK;
  if (!usable) found = earlier;
  return status;
}

}  // namespace

bool SharedQueue::prepare() {
  return redirect(ucp_worker_destroy, "uct_iface_open", open_interface) &&
         redirect(uct_query_components, "uct_mm_iface_set_fifo_ptrs", note_queue);
}

std::optional<SharedQueue> SharedQueue::of_worker_made_by(const std::function<bool()>& make) {
  found = nullptr;
  if (!make() || found == nullptr) return std::nullopt;
  return SharedQueue(found);
}

SharedQueue::SharedQueue(const Reader* reader) : reader_(reader), deaths_(deaths_of_neighbours()) {}

// A slot does not name its writer, and a live one would write into it later. So it is skipped only
// if a neighbour died after it was claimed, none is held up, and it has stayed as it is.
void SharedQueue::keep_moving() {
  auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  next_look_ = now + kPatience;
  bool stuck = reader_->is_stuck();
  bool stayed = stuck && stuck_at_ == reader_->position;
  stuck_at_ = stuck ? std::optional(reader_->position) : std::nullopt;
  uint64_t deaths = deaths_of_neighbours();
  if (std::exchange(deaths_, deaths) != deaths) suspect_below_ = reader_->claimed();
  if (stayed && reader_->position < suspect_below_ && !any_neighbour_is_held_up() &&
      reader_->is_stuck()) {
    *reader_->next = {static_cast<uint8_t>(kInline | reader_->lap()), kFillerId, 0};
  }
}

}  // namespace jfabric::ucx
