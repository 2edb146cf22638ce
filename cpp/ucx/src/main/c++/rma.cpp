// Keys, put, get, atomics and flush.
#include <sys/shm.h>

#include <atomic>

#include "log_capture.h"
#include "port.h"

namespace jfabric::ucx {
namespace {

// In the order of io.jfabric.spi.AtomicKind.
constexpr ucp_atomic_op_t kAtomics[] = {UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,  UCP_ATOMIC_OP_OR,
                                        UCP_ATOMIC_OP_XOR, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP};

// The fields of an atomic operation's scratch memory.
constexpr int64_t kOperand = 0;
constexpr int64_t kExpected = 8;
constexpr int64_t kResult = 16;

// The rest waits for Port::settle, outside UCX: a key may be destroyed then, and a failure that
// UCX reports after the completions that it caused is known.
void on_one_sided(void* request, ucs_status_t status, void* port) {
  Slot* slot = static_cast<Slot*>(request);
  slot->status = status;
  slot->stage = Stage::settling;
  static_cast<Port*>(port)->settling.push_back(slot);
}

// ucp_rkey_ptr checks no bounds, so they come from the kernel. In 1.13 to 1.22, the packed key of a
// System V segment starts like this. Any other key goes through UCX's own calls.
void find_segment(Key* key) {
  struct [[gnu::packed]] {
    uint64_t domains;
    uint8_t memory_type;
    uint8_t size;
    int32_t id;
    uint64_t owners_address;
  } packed;
  if (key->packed.size() < sizeof(packed)) return;
  std::memcpy(&packed, key->packed.data(), sizeof(packed));
  void* local;
  shmid_ds segment;
  if (__builtin_popcountll(packed.domains) == 1 && packed.memory_type == UCS_MEMORY_TYPE_HOST &&
      packed.size == sizeof(packed.id) + sizeof(packed.owners_address) &&
      ucp_rkey_ptr(key->handle, packed.owners_address, &local) == UCS_OK &&
      shmctl(packed.id, IPC_STAT, &segment) == 0) {
    key->segment = static_cast<char*>(local);
    key->segment_size = segment.shm_segsz;
    key->owners_address = packed.owners_address;
  }
}

ucs_status_t unpack(Key* key, const Peer* peer) {
  LogCapture log;
  peer->port->bind_thread();
  ucp_rkey_h unpacked;
  ucs_status_t status = ucp_ep_rkey_unpack(peer->endpoint, key->packed.data(), &unpacked);
  if (status != UCS_OK) return status;
  key->handle = unpacked;
  find_segment(key);
  return UCS_OK;
}

// kDone if an operation with this key can start, and otherwise its status.
int32_t admit(const Peer* peer, int64_t handle, int64_t remote, int64_t length) {
  if (!peer->is_ready()) return refusal(peer);
  Key* key = pointer<Key>(handle);
  if (key->handle == nullptr) return translate(unpack(key, peer));
  // UCX would touch whatever this process has beside the segment.
  bool outside = key->segment != nullptr && length > 0 && key->local(remote, length) == nullptr;
  return outside ? error_status(ErrorKind::access_denied, -UCS_ERR_INVALID_ADDR) : kDone;
}

Slot* begin(Port& port, int64_t token, Peer* peer, int64_t key, ucp_request_param_t& param) {
  Slot* slot = port.begin(token, peer, param);
  param.cb.send = on_one_sided;
  slot->key = pointer<Key>(key);
  slot->key->users++;
  return slot;
}

template <auto Transfer>
int32_t transfer(int64_t handle, int64_t token, int64_t to, int64_t address, int64_t length,
                 int64_t memory, int64_t remote, int64_t key) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(to);
  if (int32_t status = admit(peer, key, remote, length); status != jfabric::kDone) return status;
  ucp_request_param_t param;
  Slot* slot = begin(port, token, peer, key, param);
  describe_memory(param, memory, length);
  return port.submitted(
      slot, Transfer(peer->endpoint, pointer(address), length, remote, slot->key->handle, &param));
}

}  // namespace

void Port::settle() {
  for (Slot* ended : settling) {
    // When an endpoint breaks, UCX pretends that its puts were confirmed, and the flush succeeds.
    bool doubtful = ended->is_flush && ended->status == UCS_OK;
    bool is_lost = doubtful && ended->peer->status != UCS_OK;
    complete(ended, is_lost ? lost(ended->peer) : outcome(ended, ended->status));
  }
  settling.clear();
}

void Port::release(Key* key) {
  if (--key->users > 0) return;
  if (key->handle != nullptr) ucp_rkey_destroy(key->handle);
  keys.erase(key);
  delete key;
}

}  // namespace jfabric::ucx

using namespace jfabric::ucx;

int64_t jf_ucx_key_import(int64_t port, int64_t from, const int8_t* packed, int32_t length) {
  const Peer* peer = pointer<Peer>(from);
  auto key = std::make_unique<Key>(Key{std::string(packed, packed + length)});
  // A handshake by socket address changes the endpoint's lanes, and 1.22 crashes on an older key.
  if (peer->status == UCS_OK && !(peer->by_socket && peer->in_wireup)) {
    ucs_status_t status = unpack(key.get(), peer);
    if (status != UCS_OK) return status;
  }
  pointer<Port>(port)->keys.insert(key.get());
  return handle_of(key.release());
}

void jf_ucx_key_release(int64_t port, int64_t key) {
  pointer<Port>(port)->release(pointer<Key>(key));
}

int64_t jf_ucx_key_local_address(int64_t key, int64_t remote, int64_t length) {
  return handle_of(pointer<Key>(key)->local(remote, length));
}

int32_t jf_ucx_put(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key) {
  return transfer<ucp_put_nbx>(port, token, peer, address, length, memory, remote, key);
}

int32_t jf_ucx_get(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key) {
  // With error handling, UCX 1.22 would ask the target for bytes that are mapped here.
  const char* mapped = pointer<Key>(key)->local(remote, length);
  if (mapped != nullptr && pointer<Peer>(peer)->is_ready() &&
      pointer<Memory>(memory)->type == UCS_MEMORY_TYPE_HOST) {
    std::memcpy(pointer(address), mapped, length);
    std::atomic_thread_fence(std::memory_order_acquire);
    return jfabric::kDone;
  }
  return transfer<ucp_get_nbx>(port, token, peer, address, length, memory, remote, key);
}

int32_t jf_ucx_atomic(int64_t handle, int64_t token, int64_t to, int32_t kind, int32_t width,
                      int64_t scratch, int64_t remote, int64_t key) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(to);
  if (int32_t status = admit(peer, key, remote, width); status != jfabric::kDone) return status;
  ucp_request_param_t param;
  Slot* slot = begin(port, token, peer, key, param);
  param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
  param.datatype = ucp_dt_make_contig(width);
  param.memory_type = UCS_MEMORY_TYPE_HOST;
  // UCX fills only part of this request, but reads the rest if the endpoint breaks.
  std::memset(port.request_of(slot), 0, port.request_size);
  ucp_atomic_op_t operation = kAtomics[kind];
  // Always fetching: UCX leaves a pointer unset in any other kind, and a close would call it.
  param.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
  param.reply_buffer = pointer(scratch + kResult);
  void* value = pointer(scratch + (operation == UCP_ATOMIC_OP_CSWAP ? kExpected : kOperand));
  thread_state().submitting_atomic = true;
  ucs_status_ptr_t result =
      ucp_atomic_op_nbx(peer->endpoint, operation, value, 1, remote, slot->key->handle, &param);
  thread_state().submitting_atomic = false;
  return port.submitted(slot, result);
}

int32_t jf_ucx_flush(int64_t handle, int64_t token, int64_t to) {
  Port& port = *pointer<Port>(handle);
  Peer* peer = pointer<Peer>(to);
  if (!peer->is_ready()) return refusal(peer);
  ucp_request_param_t param;
  Slot* slot = port.begin(token, peer, param);
  slot->is_flush = true;
  peer->flushes++;
  param.cb.send = on_one_sided;
  return port.submitted(slot, ucp_ep_flush_nbx(peer->endpoint, &param));
}
