// One endpoint with its operations. One thread calls it at a time.
#pragma once

#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "domain.h"
#include "endpoint.h"
#include "jfabric/completions.h"
#include "jfabric/ofi.h"
#include "peers.h"
#include "shm_port.h"

namespace jfabric::ofi {

enum class State : uint8_t {
  idle,
  transmitting,
  receiving_tagged,
  receiving_untagged,
  cancelling,
  // Only for a Probe:
  peeking,
  found,
  claiming,
  discarding
};

// Its address is the library's context for the operation.
struct Operation {
  fi_context2 context;
  int64_t token;
  // The bytes of a message, or the room for one.
  size_t capacity;
  // Only for an untagged receive.
  char* buffer;
  State state;
};

// The library knows a claimed message by the context of the peek that found it.
struct Probe : Operation {
  uint64_t tag;
  size_t length;
  // What Rxm knows a large message by.
  uint64_t serial;
};

// One piece of a message, as Java writes it.
struct Part {
  int64_t address;
  int64_t length;
  int64_t memory;
};

// A list in the library's form, with room for the overflow area.
struct Vector {
  iovec pieces[JF_OFI_MAX_PARTS + 1];
  void* descriptors[JF_OFI_MAX_PARTS + 1];
  size_t count = 0;
  size_t bytes = 0;
};

class Port {
 public:
  Port(Domain& domain, int32_t slots);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  int create(int ip_port) { return endpoint_->create(domain_, operations_.size(), ip_port); }
  int enable();

  const std::string& name() const { return endpoint_->name; }
  const MrScope& scope() const { return scope_; }
  Peers& peers() { return *peers_; }
  // Null unless the provider is shm. It then knows the peers.
  ShmPort* shm() { return shm_.get(); }
  const Completions& completions() const { return completions_; }

  int32_t poll();
  int32_t arm();

  // sever.cpp
  int32_t sever(int64_t token, Peer& peer);
  void cut_by_peer(Peer& peer, uint32_t connection);

  // messages.cpp
  int32_t send(int64_t token, const Peer& peer, const Part& part, uint64_t tag);
  int32_t send(int64_t token, const Peer& peer, const Part* parts, size_t count, uint64_t tag);
  int32_t send_untagged(int64_t token, const Peer& peer, const Part& part);
  int32_t receive(int64_t token, const Part* parts, size_t count, uint64_t tag, uint64_t mask);
  int32_t receive_untagged(int64_t token, const Part& part);
  Probe* probe(uint64_t tag, uint64_t mask);
  int32_t receive_probed(int64_t token, Probe& message, const Part& part);
  void cancel(int64_t token);
  void withdraw(int64_t token);

  // rma.cpp
  int32_t transfer(bool write, int64_t token, const Peer& peer, const Part& part, uint64_t remote,
                   uint64_t key);
  int32_t atomic(int64_t token, const Peer& peer, int32_t kind, int32_t width, const Part& scratch,
                 uint64_t remote, uint64_t key);

  Part parts[JF_OFI_MAX_PARTS] = {};

 private:
  Operation& prepare(int64_t token) {
    Operation& operation = operations_[static_cast<uint32_t>(token)];
    operation.token = token;
    return operation;
  }

  // The status of a submit that the library answered with `result`.
  int32_t submitted(Operation& operation, State state, ssize_t result) {
    if (result != 0) return refusal(result);
    operation.state = state;
    return kPending;
  }

  // Comes before each call that transmits, and tells whether that must wait.
  bool must_wait(const Peer& peer) { return peers_->must_wait(peer); }

  void* descriptor(const Part& part) {
    return from_handle<Memory>(part.memory)->descriptor(scope_);
  }
  bool injects(const Part& part) const {
    return part.length <= inject_limit_ && !from_handle<Memory>(part.memory)->on_device();
  }

  void gather(const Part* list, size_t count, Vector& vector) {
    for (const Part* part = list; part < list + count; part++) {
      vector.pieces[vector.count] = {from_handle<void>(part->address),
                                     static_cast<size_t>(part->length)};
      vector.descriptors[vector.count++] = descriptor(*part);
      vector.bytes += part->length;
    }
  }
  void scatter(const Part* parts, size_t count, Vector& vector);
  void announce(const Operation& operation) {
    if (rxm_ != nullptr) rxm_->sending = &operation;
  }
  // fragments.cpp
  int32_t send_fragments(const Peer& peer, const Part& part);
  void take_fragment(Operation& receive, size_t length, uint64_t data);

  Probe* peek(uint64_t tag, uint64_t mask);
  int32_t claim(int64_t token, Probe& message, Vector& vector);
  std::list<Probe*>::iterator first_claimed(uint64_t tag, uint64_t mask);
  void drop_orphans();
  int32_t refusal(ssize_t result) const;
  int32_t failure(int error, int provider_error) const;
  bool drain();
  bool read_queue();
  void take(const fi_cq_tagged_entry* entries, size_t count);
  void take_error();
  Operation* operation_at(void* context);
  void complete(Operation& operation, int32_t status, size_t length, uint64_t tag,
                uint64_t serial = 0);
  int32_t sever_connection(int64_t token, Peer& peer);
  void complete_severs();
  void quiesce();
  void close_endpoint();

  Domain& domain_;
  const uint64_t tag_bits_;
  int64_t inject_limit_ = -1;
  uint64_t send_flags_ = 0;
  size_t free_tagged_receives_ = SIZE_MAX;
  // The library may use contexts until the endpoint is closed, so they are declared before it.
  std::vector<Operation> operations_;
  std::unordered_map<void*, std::unique_ptr<Probe>> probes_;
  // The context for the next peek, and the peeks that were not answered in time.
  Probe* spare_probe_ = nullptr;
  std::vector<Probe*> late_probes_;
  // The oldest unreceived messages, which were claimed on the way to a lost peer's.
  std::list<Probe*> claimed_;
  // The receive that has the first fragments of a message, and their bytes.
  Operation* assembling_ = nullptr;
  size_t assembled_ = 0;
  // The token of each sever that waits for a connection to end, and the peer's name.
  std::vector<std::pair<int64_t, std::string>> severs_;
  Completions completions_;
  // Stands in for the buffer of an empty receive where there is no overflow area.
  char spare_byte_ = 0;
  std::unique_ptr<Memory> spare_memory_;
  MrScope scope_;
  std::mutex registration_lock_;
  uint8_t reads_ = 0;
  // Reading the count makes progress, which costs a system call. So it is read once for each sleep.
  bool must_count_served_ = false;
  uint64_t served_count_ = 0;
  std::shared_ptr<Endpoint> endpoint_ = std::make_shared<Endpoint>();
  Rxm* rxm_ = nullptr;
  std::unique_ptr<Peers> peers_;
  std::unique_ptr<ShmPort> shm_;
};

// A port during one call that may make progress. It keeps registrations out, if the provider does
// not.
class Entered {
 public:
  explicit Entered(int64_t handle) : port_(from_handle<Port>(handle)), lock_(port_->scope().lock) {
    if (lock_ != nullptr) lock_->lock();
  }
  Entered(const Entered&) = delete;
  ~Entered() {
    if (lock_ != nullptr) lock_->unlock();
  }

  Port* operator->() const { return port_; }

 private:
  Port* const port_;
  std::mutex* const lock_;
};

}  // namespace jfabric::ofi
