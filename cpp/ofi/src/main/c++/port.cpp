#include "port.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "overflow.h"

namespace jfabric::ofi {
namespace {

constexpr ssize_t kBatch = CompletionBatch::kSize;
constexpr int kBatchesPerPoll = 16;
constexpr int kClosingPolls = 64;
constexpr std::chrono::seconds kClosingTime{2};
constexpr int32_t kBusy = -1;
constexpr int32_t kNoDescriptor = -2;
// The engine's untagged receives, and some room for messages that arrive early.
constexpr size_t kReservedReceives = 64;
// IBV_WC_REM_ACCESS_ERR, IBV_WC_WR_FLUSH_ERR and IBV_WC_RETRY_EXC_ERR.
constexpr int kVerbsAccessError = 10;
constexpr int kVerbsFlushError = 5;
constexpr int kVerbsRetriesExceeded = 12;
// EFA_IO_COMP_STATUS_REMOTE_ERROR_BAD_ADDRESS.
constexpr int kEfaAccessError = 7;
constexpr size_t kEfaEagerBytes = 65536;

bool is_receive(State state) { return state != State::transmitting; }

}  // namespace

Port::Port(Domain& domain, int32_t slots)
    : domain_(domain), tag_bits_(domain.tag_bits()), operations_(slots), completions_(slots) {}

int Port::enable() {
  int result = endpoint_->enable();
  if (result < 0) return result;
  const fi_info& info = *endpoint_->info;
  if (domain_.has(JF_OFI_NO_INJECT)) {
    send_flags_ = FI_INJECT_COMPLETE;
  } else if (info.tx_attr->inject_size > 0) {
    inject_limit_ = static_cast<int64_t>(info.tx_attr->inject_size);
  }
  if (domain_.has(JF_OFI_SHARED_RECEIVE_SLOTS) && info.rx_attr->size > kReservedReceives) {
    free_tagged_receives_ = info.rx_attr->size - kReservedReceives;
  }
  scope_ = MrScope{endpoint_->fabric_domain->domain, endpoint_->ep};
  if (domain_.has(JF_OFI_LOCK_REGISTRATIONS)) scope_.lock = &registration_lock_;
  if ((result = domain_.add(scope_)) < 0) return result;
  if (domain_.overflow_bytes() == 0) {
    spare_memory_ = std::make_unique<Memory>(domain_, &spare_byte_, 1, true, FI_HMEM_SYSTEM);
    if ((result = spare_memory_->bind(scope_)) < 0) return result;
  }
  peers_ = std::make_unique<Peers>(endpoint_, domain_.has(JF_OFI_KEEP_ADDRESSES));
  if (endpoint_->segment != nullptr) {
    auto completer = [this](void* context, int32_t status) {
      if (Operation* operation = operation_at(context)) complete(*operation, status, 0, 0);
    };
    return ShmPort::open(*endpoint_, completions_, completer, shm_);
  }
  rxm_ = endpoint_->rxm.get();
  return 0;
}

Port::~Port() {
  std::unique_lock no_registrations(registration_lock_);
  if (peers_ != nullptr && endpoint_->segment == nullptr) quiesce();
  shm_.reset();
  peers_.reset();
  // An endpoint refuses to close under memory that is bound to it. Any other registration must
  // outlast the operations that use it, and end before its domain does.
  std::shared_ptr<FabricDomain> fabric_domain = endpoint_->fabric_domain;
  if (!domain_.needs(FI_MR_ENDPOINT)) close_endpoint();
  no_registrations.unlock();
  if (spare_memory_ != nullptr) spare_memory_->unbind(scope_);
  domain_.remove(scope_);
  endpoint_.reset();
}

void Port::close_endpoint() {
  if (!domain_.has(JF_OFI_CLOSE_ON_A_THREAD)) return endpoint_.reset();
  if (fi_version() >= FI_VERSION(2, 6)) {
    return Endpoint::close_on_a_thread(std::move(endpoint_), kClosingTime);
  }
  // Earlier versions go on with operations while they close, so nothing may be left to a thread
  // that uses the caller's memory. A short send stays pending only if its receiver has no room. The
  // close would then wait for that one, and an endpoint that nobody polls does no harm.
  auto has = [this](auto test) {
    return std::any_of(operations_.begin(), operations_.end(), test);
  };
  auto is_short_send = [](const Operation& operation) {
    return operation.state == State::transmitting && operation.capacity <= kEfaEagerBytes;
  };
  auto deadline = std::chrono::steady_clock::now() + kClosingTime;
  while (has(is_short_send)) {
    drain();
    if (std::chrono::steady_clock::now() > deadline) return Endpoint::abandon(std::move(endpoint_));
  }
  bool uses_memory =
      has([](const Operation& operation) { return operation.state != State::idle; }) ||
      std::any_of(probes_.begin(), probes_.end(),
                  [](const auto& probe) { return probe.second->state == State::claiming; });
  Endpoint::close_on_a_thread(std::move(endpoint_),
                              uses_memory ? std::nullopt : std::optional(kClosingTime));
}

// Lets out what the provider has buffered. A socket that is closed with unread bytes would drop
// its unsent ones, so connections are read to their end first.
void Port::quiesce() {
  for (Operation& operation : operations_) {
    if (operation.state == State::receiving_tagged ||
        operation.state == State::receiving_untagged) {
      fi_cancel(&endpoint_->ep->fid, &operation);
    }
  }
  for (int round = 0; round < kClosingPolls; round++) {
    if (!drain()) break;
  }
  auto deadline = std::chrono::steady_clock::now() + kClosingTime;
  while (rxm_ != nullptr && rxm_->release_all() && std::chrono::steady_clock::now() < deadline) {
    drain();
  }
}

int32_t Port::poll() {
  completions_.drop_shown();
  if (peers_->has_news()) peers_->report_lost(completions_);
  if (rxm_ != nullptr) rxm_->signal.mute();
  // Otherwise a worker that serves puts would seem idle, and sleep for longer before each.
  bool served = false;
  if (must_count_served_) {
    must_count_served_ = false;
    uint64_t now = fi_cntr_read(endpoint_->served);
    served = std::exchange(served_count_, now) != now;
  }
  drain();
  if (rxm_ != nullptr) {
    if (rxm_->has_withdrawals()) rxm_->give_up_withdrawn();
    if (rxm_->has_orphans()) drop_orphans();
  } else if (endpoint_->sockets != nullptr) {
    endpoint_->sockets->drop_dead_answers();
  } else if (endpoint_->events != nullptr && ++reads_ == 0) {
    endpoint_->drain_events();
  }
  if (!severs_.empty()) complete_severs();
  if (shm_ != nullptr) served = shm_->take_served();
  int32_t count = completions_.show();
  return count == 0 && served ? -1 : count;
}

int32_t Port::arm() {
  if (completions_.has_news()) return kBusy;
  if (peers_->has_news() || !severs_.empty() || (rxm_ != nullptr && rxm_->is_busy())) return kBusy;
  must_count_served_ = endpoint_->served != nullptr;
  if (endpoint_->descriptor < 0) return kNoDescriptor;
  fid* queue = &endpoint_->queue->fid;
  if (rxm_ != nullptr) rxm_->signal.unmute();
  int result = fi_trywait(endpoint_->fabric_domain->fabric, &queue, 1);
  // That call makes progress.
  if (rxm_ != nullptr && rxm_->is_busy()) return kBusy;
  if (result == 0) return endpoint_->descriptor;
  return result == -FI_EAGAIN ? kBusy : kNoDescriptor;
}

// Tells whether anything has completed.
bool Port::drain() {
  if (shm_ != nullptr) {
    shm_->progress();
    CompletionBatch& batch = shm_->completed();
    size_t count = std::exchange(batch.count, 0);
    take(batch.entries, count);
    if (count == 0) return read_queue();
    if (count == CompletionBatch::kSize) read_queue();
    return true;
  }
  bool found = read_queue();
  if (rxm_ == nullptr || rxm_->completed_sends.empty()) return found;
  for (auto [context, error] : rxm_->completed_sends) {
    complete(*static_cast<Operation*>(context), error == 0 ? kDone : failure(error, 0), 0, 0);
  }
  rxm_->completed_sends.clear();
  return true;
}

bool Port::read_queue() {
  ShmPort::Reading reading(shm());
  fi_cq_tagged_entry entries[kBatch];
  for (int batch = 0; batch < kBatchesPerPoll; batch++) {
    ssize_t count = fi_cq_read(endpoint_->queue, entries, kBatch);
    if (count == -FI_EAVAIL) {
      take_error();
      continue;
    }
    if (count > 0) take(entries, count);
    // Another read would cost a system call before the caller sees these.
    if (count < kBatch) return batch > 0 || count > 0;
  }
  return true;
}

void Port::take(const fi_cq_tagged_entry* entries, size_t count) {
  for (const fi_cq_tagged_entry* entry = entries; entry < entries + count; entry++) {
    Operation* operation = operation_at(entry->op_context);
    if (operation == nullptr) continue;
    if (operation->state == State::receiving_untagged && shm_ != nullptr &&
        (entry->flags & FI_REMOTE_CQ_DATA) != 0) {
      take_fragment(*operation, entry->len, entry->data);
    } else {
      complete(*operation, kDone, entry->len, entry->tag, entry->data);
    }
  }
}

void Port::take_error() {
  // Newer libraries have a longer entry, and not every provider heeds the version that we ask for.
  struct {
    fi_cq_err_entry entry;
    uint64_t room[8];
  } error = {};
  if (fi_cq_readerr(endpoint_->queue, &error.entry, 0) <= 0) return;
  const fi_cq_err_entry& entry = error.entry;
  Operation* operation = operation_at(entry.op_context);
  if (operation == nullptr) return;
  // Some providers get the sign wrong.
  int code = std::abs(entry.err);
  if (code == FI_ECANCELED && operation->state == State::cancelling) {
    complete(*operation, error_status(ErrorKind::cancelled, code), 0, 0);
  } else if (code == FI_ETRUNC && is_receive(operation->state)) {
    // Providers disagree on `len`, but `olen` is always what did not fit.
    size_t posted = domain_.overflow_bytes() > 0 ? operation->capacity + domain_.overflow_bytes()
                                                 : std::max<size_t>(operation->capacity, 1);
    complete(*operation, error_status(ErrorKind::truncated, code),
             entry.olen > 0 ? posted + entry.olen : 0, entry.tag, entry.data);
  } else {
    complete(*operation, failure(code, entry.prov_errno), 0, 0);
  }
}

// Errors come with no context, or with one of the provider's own, if no operation of ours failed.
Operation* Port::operation_at(void* context) {
  uintptr_t offset =
      reinterpret_cast<uintptr_t>(context) - reinterpret_cast<uintptr_t>(operations_.data());
  if (offset < operations_.size() * sizeof(Operation)) {
    auto* operation = static_cast<Operation*>(context);
    return operation->state == State::idle ? nullptr : operation;
  }
  auto probe = probes_.find(context);
  if (probe == probes_.end()) return nullptr;
  State state = probe->second->state;
  return state == State::idle || state == State::found ? nullptr : probe->second.get();
}

void Port::complete(Operation& operation, int32_t status, size_t length, uint64_t tag,
                    uint64_t serial) {
  State state = operation.state;
  operation.state = State::idle;
  if (state == State::peeking) {
    auto& probe = static_cast<Probe&>(operation);
    probe.tag = tag;
    probe.length = length;
    probe.serial = serial;
    if (status == kDone) probe.state = State::found;
    return;
  }
  if (state == State::discarding) {
    probes_.erase(&operation);
    return;
  }
  if (rxm_ != nullptr && rxm_->take_loss(is_receive(state) ? serial : to_handle(&operation))) {
    status = error_status(ErrorKind::peer_lost, FI_ECONNABORTED);
    length = 0;
  }
  if (!is_receive(state)) {
    length = 0;
    tag = 0;
  } else if (length > operation.capacity) {
    if (domain_.overflow_bytes() > 0) discard_overflow(domain_.overflow(), length);
    status = error_status(ErrorKind::truncated, FI_ETRUNC);
  }
  if (state == State::receiving_tagged || state == State::cancelling) free_tagged_receives_++;
  completions_.push(Record{RecordKind::completed, status, operation.token,
                           static_cast<int64_t>(length), static_cast<int64_t>(tag), 0, 0});
  if (state == State::claiming) probes_.erase(&operation);
}

int32_t Port::refusal(ssize_t result) const {
  int code = static_cast<int>(std::abs(result));
  bool full = code == FI_EAGAIN || (code == FI_ENOMEM && domain_.has(JF_OFI_SEGMENTS));
  return full ? kAgain : failure(code, 0);
}

int32_t Port::failure(int code, int provider_error) const {
  ErrorKind kind = ErrorKind::failed;
  switch (code) {
    // A cancellation that nobody asked for is a closed connection's flush.
    case FI_ECANCELED:
    case FI_ECONNABORTED:
    case FI_ECONNREFUSED:
    case FI_ECONNRESET:
    case FI_EHOSTDOWN:
    case FI_EHOSTUNREACH:
    case FI_ENETDOWN:
    case FI_ENETUNREACH:
    case FI_ENOTCONN:
    case FI_ESHUTDOWN:
    case FI_ETIMEDOUT:
    case EPIPE:
      kind = ErrorKind::peer_lost;
      break;
    case FI_EACCES:
    case FI_EKEYREJECTED:
    case FI_ENOKEY:
      kind = ErrorKind::access_denied;
      break;
    case FI_ENOENT:
    case FI_EIO:
      if (domain_.has(JF_OFI_IO_ERROR_IS_LOSS)) kind = ErrorKind::peer_lost;
      if (!domain_.has(JF_OFI_VERBS_STATUS)) break;
      if (provider_error == kVerbsAccessError) kind = ErrorKind::access_denied;
      if (provider_error == kVerbsFlushError || provider_error == kVerbsRetriesExceeded) {
        kind = ErrorKind::peer_lost;
      }
      break;
    case FI_EINVAL:
      if (domain_.has(JF_OFI_EFA_STATUS) && provider_error == kEfaAccessError) {
        kind = ErrorKind::access_denied;
      }
      break;
    default:
      break;
  }
  return error_status(kind, code);
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int64_t jf_ofi_port_create(int64_t domain, int32_t slots, int32_t ip_port) {
  auto port = std::make_unique<Port>(*from_handle<Domain>(domain), slots);
  int result = port->create(ip_port);
  return result < 0 ? result : to_handle(port.release());
}

int32_t jf_ofi_port_enable(int64_t port) {
  int result = from_handle<Port>(port)->enable();
  if (result < 0) jf_ofi_port_close(port);
  return result;
}

int32_t jf_ofi_port_address(int64_t port, int8_t* out, int32_t capacity) {
  return fill(from_handle<Port>(port)->name(), out, capacity);
}

int64_t jf_ofi_port_records(int64_t port) {
  return from_handle<Port>(port)->completions().address();
}

int32_t jf_ofi_port_record_capacity(int64_t port) {
  return from_handle<Port>(port)->completions().capacity();
}

int64_t jf_ofi_port_parts(int64_t port) { return to_handle(from_handle<Port>(port)->parts); }

int32_t jf_ofi_poll(int64_t port) { return Entered(port)->poll(); }

int32_t jf_ofi_arm(int64_t port) { return from_handle<Port>(port)->arm(); }

void jf_ofi_port_close(int64_t port) { delete from_handle<Port>(port); }

int64_t jf_ofi_memory_key(int64_t port, int64_t memory) {
  return static_cast<int64_t>(from_handle<Memory>(memory)->key(from_handle<Port>(port)->scope()));
}

int64_t jf_ofi_connect(int64_t port, const int8_t* address, int32_t length) {
  std::string name(address, address + length);
  if (ShmPort* shm = from_handle<Port>(port)->shm()) return shm->connect(name);
  return from_handle<Port>(port)->peers().connect(name);
}

int32_t jf_ofi_describe_peer(int64_t port, int64_t peer, int8_t* out, int32_t capacity) {
  return fill(from_handle<Port>(port)->peers().describe(*from_handle<Peer>(peer)), out, capacity);
}

void jf_ofi_disconnect(int64_t port, int64_t peer) {
  if (ShmPort* shm = from_handle<Port>(port)->shm())
    return shm->disconnect(*from_handle<Peer>(peer));
  from_handle<Port>(port)->peers().disconnect(*from_handle<Peer>(peer));
}
