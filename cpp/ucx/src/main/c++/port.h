// One UCP worker, its operations and its peers.
#pragma once

#include <ucp/api/ucp.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "deferred_releases.h"
#include "domain.h"
#include "handles.h"
#include "jfabric/completions.h"
#include "jfabric/ucx.h"
#include "part_list.h"
#include "severed.h"
#include "shared_queue.h"
#include "thread_state.h"
#include "unexpected.h"

namespace jfabric::ucx {

struct Port;

// Java's handle for an endpoint. It outlives the endpoint for as long as an operation or an unread
// record names it, so no handle is reused too early.
struct Peer {
  Port* port;
  ucp_ep_h endpoint;  // null once closed
  ucs_status_t status = UCS_OK;
  uint32_t operations = 0;
  uint32_t flushes = 0;
  // False while only UCX holds the endpoint, which it made for a sender and may destroy unasked,
  // and again from the disconnect on.
  bool ours = false;
  bool by_socket = false;
  // An endpoint is left alone during its handshake. UCX aborts if it dies with operations queued
  // behind that. Closed then, it answers from a second endpoint (see duplicate_wireup.h).
  bool in_wireup = false;
  std::chrono::steady_clock::time_point handshake_deadline{};
  std::optional<int64_t> sever_token{};
  // Of a severed peer, until it is shut down.
  int socket = -1;

  bool is_ready() const { return status == UCS_OK && !in_wireup; }
};

struct Key {
  std::string packed;
  ucp_rkey_h handle = nullptr;  // null until it is unpacked
  uint32_t users = 1;           // Java, and each pending operation
  // The segment of shared memory that unpacking has mapped, if any, and where its owner has it.
  char* segment = nullptr;
  uint64_t segment_size = 0;
  uint64_t owners_address = 0;

  // Null unless all of these bytes are in the segment.
  char* local(uint64_t remote, uint64_t length) const {
    uint64_t offset = remote - owners_address;
    return offset < segment_size && length <= segment_size - offset ? segment + offset : nullptr;
  }
};

enum class Stage : uint8_t { idle, pending, settling };

// UCX's request lies just below each slot, so the request that a callback gets is the slot. This
// also keeps our operations out of UCX's pool, whose requests must stay clean (see domain.cpp).
struct Slot {
  int64_t token;
  Peer* peer;
  Key* key;
  PartList* parts;
  ucs_status_t status;
  Stage stage;
  bool is_flush;
};

struct ActiveId {
  Port* port;
  int32_t id;
};

struct Port {
  // Names the port for which this thread polls or closes, to the wrappers of UCX's functions.
  class Scope {
   public:
    explicit Scope(Port* port) : outer_(std::exchange(*variable_, port)) {}
    Scope(const Scope&) = delete;
    ~Scope() { *variable_ = outer_; }

   private:
    Port** variable_ = &thread_state().port;
    Port* outer_;
  };

  explicit Port(int32_t slots) : completions(slots) {}

  // Before any call in which UCX may copy a GPU's memory, or unpack a key for it.
  void bind_thread() const {
    if (__builtin_expect(cuda != nullptr, false)) cuda->bind_thread();
  }

  bool progress() {
    bind_thread();
    Scope scope(this);
    return ucp_worker_progress(worker) != 0;
  }

  Slot* slot(int64_t token) const {
    return reinterpret_cast<Slot*>(first_slot + static_cast<uint32_t>(token) * slot_stride);
  }

  char* request_of(Slot* taken) const { return reinterpret_cast<char*>(taken) - request_size; }

  bool is_in_slot(const char* address) const {
    return address >= slot_memory && address < first_slot + slots_used * slot_stride;
  }

  // The slot of an operation that UCX still has, or null.
  Slot* pending(int64_t token) const {
    Slot* found = slot(token);
    return found->stage == Stage::pending && found->token == token ? found : nullptr;
  }

  // Names a token's slot as the request of a submit, and leaves it idle.
  Slot* prepare(int64_t token, Peer* peer, ucp_request_param_t& param) {
    bind_thread();
    Slot* taken = slot(token);
    taken->token = token;
    taken->peer = peer;
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.request = taken;
    param.user_data = this;
    return taken;
  }

  void occupy(Slot* taken) {
    taken->stage = Stage::pending;
    if (taken->peer != nullptr) taken->peer->operations++;
    auto index = static_cast<uint32_t>(taken->token);
    if (index >= slots_used) slots_used = index + 1;
  }

  // Before a submit whose callback may run before it returns.
  Slot* begin(int64_t token, Peer* peer, ucp_request_param_t& param) {
    Slot* taken = prepare(token, peer, param);
    occupy(taken);
    return taken;
  }

  // After a submit: turns what it returned into a status for Java.
  int32_t submitted(Slot* taken, ucs_status_ptr_t result) {
    return UCS_PTR_IS_PTR(result) ? kPending : ended_at_once(taken, result);
  }

  [[gnu::noinline]] int32_t ended_at_once(Slot* taken, ucs_status_ptr_t result) {
    free_slot(taken);
    return translate(UCS_PTR_STATUS(result));
  }

  void complete(Slot* taken, int32_t status, size_t length = 0, uint64_t tag = 0) {
    push({RecordKind::completed, status, taken->token, static_cast<int64_t>(length),
          static_cast<int64_t>(tag), 0, 0});
    free_slot(taken);
  }

  void free_slot(Slot* taken) {
    taken->stage = Stage::idle;
    if (taken->is_flush) taken->peer->flushes--;
    taken->is_flush = false;
    if (taken->parts != nullptr) {
      delete taken->parts;
      taken->parts = nullptr;
    }
    if (taken->key != nullptr) {
      release(taken->key);
      taken->key = nullptr;
    }
    if (taken->peer != nullptr) release(taken->peer);
  }

  void release(Peer* peer) {
    if (--peer->operations == 0 && peer->endpoint == nullptr) retire(peer);
  }

  [[gnu::always_inline]] void push(const Record& record) {
    completions.push(record);
    pushed++;
  }

  Peer* peer_of(ucp_ep_h endpoint) {
    bool same = latest_peer != nullptr && latest_peer->endpoint == endpoint;
    return same ? latest_peer : look_up_peer(endpoint);
  }

  Peer* look_up_peer(ucp_ep_h endpoint);
  int64_t connect(ucp_ep_params_t& params);
  void disconnect(Peer* peer);
  void fail(Peer* peer, ucs_status_t status);
  void fail_all(ucs_status_t status);
  void close_endpoint(Peer* peer);
  void forget(ucp_ep_h destroyed);
  bool progress_and_close_lingering();
  void close_lingering(bool steps_are_taken);
  void forget_finished_closes();
  void retire(Peer* peer);
  void release(Key* key);
  void settle();
  ucs_status_t expect_active_messages(bool guard_other_ids);
  static bool can_look_up_endpoints();
  // For the id by which a peer names one of our endpoints.
  bool is_open_endpoint(uint64_t id);

  ucp_worker_h worker = nullptr;
  const CudaContext* cuda = nullptr;
  char* first_slot = nullptr;
  size_t slot_stride = 0;
  uint32_t slots_used = 0;
  Completions completions;
  uint64_t pushed = 0;
  uint64_t read = 0;
  int32_t shown = 0;
  int32_t clients_waiting = 0;
  // One-sided operations that ended in this round of progress.
  std::vector<Slot*> settling;
  // Peers that were disconnected during their handshake or a flush.
  std::vector<Peer*> lingering;
  Severed severed;
  UnexpectedMessages unexpected{*this};
  DeferredReleases deferred;
  std::optional<SharedQueue> shared_queue;

  int descriptor = -1;
  bool is_tcp = false;
  // PartList's datatype, or 0 on tcp, which sends parts without registering or copying them.
  ucp_datatype_t copied_list = 0;
  // By the workarounds of the group `endpoints`.
  bool sees_endpoints_destroyed = false;
  bool cancelling = false;
  bool looked_up = false;
  std::chrono::milliseconds handshake_time{};
  std::chrono::milliseconds liveness_time{};
  size_t request_size = 0;
  void* slot_memory = nullptr;
  void* request_pool = nullptr;
  // UCX's requests for the closes that wait for their peers.
  std::vector<void*> closes;
  ucp_tag_recv_info_t probed{};
  std::unordered_map<ucp_ep_h, Peer*> peers;
  // The one of them that was looked up last, since messages come in runs.
  Peer* latest_peer = nullptr;
  std::unordered_set<Key*> keys;
  std::unique_ptr<ActiveId[]> active_ids;
};

// Tells UCX what it would otherwise look up or register for each operation.
inline void describe_memory(ucp_request_param_t& param, int64_t handle, int64_t length) {
  const Memory* memory = pointer<Memory>(handle);
  param.op_attr_mask |= memory->attributes;
  param.memory_type = memory->type;
  param.memh = memory->handle;
  if (__builtin_expect(length == 0, false)) param.op_attr_mask &= ~UCP_OP_ATTR_FIELD_MEMH;
}

// The status of an operation towards a peer that has failed or was disconnected.
inline int32_t lost(const Peer* peer) {
  bool disconnected = peer->status == UCS_ERR_CANCELED;
  return error_status(disconnected ? ErrorKind::cancelled : ErrorKind::peer_lost, -peer->status);
}

[[gnu::cold]] inline int32_t refusal(const Peer* peer) {
  return peer->status == UCS_OK ? kAgain : lost(peer);
}

inline bool is_disconnected(const Slot* slot) {
  return slot->peer != nullptr && slot->peer->status == UCS_ERR_CANCELED;
}

// The status of an operation towards a peer, which is "cancelled" if this side disconnected.
inline int32_t outcome(const Slot* slot, ucs_status_t status) {
  return translate(status, is_disconnected(slot));
}

inline void on_sent(void* request, ucs_status_t status, void* port) {
  Slot* slot = static_cast<Slot*>(request);
  static_cast<Port*>(port)->complete(slot, outcome(slot, status));
}

inline void on_received(void* request, ucs_status_t status, size_t length, void* port) {
  Slot* slot = static_cast<Slot*>(request);
  static_cast<Port*>(port)->complete(slot, outcome(slot, status), status == UCS_OK ? length : 0);
}

// The status of a send that did not simply succeed inside its call.
[[gnu::noinline]] inline int32_t adopt(const ucp_request_param_t& param, ucs_status_ptr_t result) {
  if (!UCS_PTR_IS_PTR(result)) return translate(UCS_PTR_STATUS(result));
  static_cast<Port*>(param.user_data)->occupy(static_cast<Slot*>(param.request));
  return kPending;
}

// Submits a send, for which `call` takes the endpoint and the parameters. A small one ends inside
// that call, without a callback, so a send occupies its slot only once UCX has returned a request.
template <typename Call>
[[gnu::always_inline]] inline int32_t submit_send(int64_t handle, int64_t token, int64_t to,
                                                  int64_t memory, int64_t length, Call call) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(to);
  if (__builtin_expect(!peer->is_ready(), false)) return refusal(peer);
  ucp_request_param_t param;
  Slot* slot = port.prepare(token, peer, param);
  param.cb.send = on_sent;
  describe_memory(param, memory, length);
  if (__builtin_expect(param.memory_type != UCS_MEMORY_TYPE_HOST, false)) {
    port.occupy(slot);
    return port.submitted(slot, call(peer->endpoint, param));
  }
  ucs_status_ptr_t result = call(peer->endpoint, param);
  return result == nullptr ? kDone : adopt(param, result);
}

}  // namespace jfabric::ucx
