// A port's one-sided operations. Each has taken effect at the target when it completes.
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#include "port.h"

namespace jfabric::ofi {
namespace {

// In the order of io.jfabric.spi.AtomicKind.
constexpr fi_op kAtomics[] = {FI_SUM, FI_BAND, FI_BOR, FI_BXOR, FI_ATOMIC_WRITE, FI_CSWAP};

}  // namespace

int32_t Port::transfer(bool write, int64_t token, const Peer& peer, const Part& part,
                       uint64_t remote, uint64_t key) {
  if (part.length == 0) return kDone;
  if (must_wait(peer)) return kAgain;
  if (!write && shm() != nullptr && ShmPort::can_read(peer)) {
    return shm()->read(token, peer, part.address, remote, part.length);
  }
  ShmPort::Transmitting call(shm(), peer, write ? ShmPort::Kind::put : ShmPort::Kind::get,
                             part.length);
  if (call.refusal != kDone) return call.refusal;
  Vector local;
  gather(&part, 1, local);
  call.append_ticket(local.pieces, local.descriptors, local.count);
  fi_rma_iov target{remote, local.bytes, key};
  Operation& operation = prepare(token);
  operation.capacity = SIZE_MAX;
  fi_msg_rma message{
      local.pieces, local.descriptors, local.count, peer.address, &target, 1, &operation, 0};
  ssize_t result = write
                       ? fi_writemsg(endpoint_->ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                       : fi_readmsg(endpoint_->ep, &message, FI_COMPLETION);
  if (int32_t failure = call.failure()) return failure;
  return submitted(operation, State::transmitting, result);
}

// Fetching costs no more than waiting for delivery, for which 1.17's shm frees a buffer twice.
int32_t Port::atomic(int64_t token, const Peer& peer, int32_t kind, int32_t width,
                     const Part& scratch, uint64_t remote, uint64_t key) {
  if (must_wait(peer)) return kAgain;
  ShmPort::Transmitting call(shm(), peer, ShmPort::Kind::atomic, width);
  if (call.refusal != kDone) return call.refusal;
  auto* fields = from_handle<uint64_t>(scratch.address);
  void* memory = descriptor(scratch);
  fi_datatype type = width == sizeof(uint32_t) ? FI_UINT32 : FI_UINT64;
  fi_op op = kAtomics[kind];
  Operation& operation = prepare(token);
  operation.capacity = SIZE_MAX;
  ssize_t result =
      op == FI_CSWAP
          ? fi_compare_atomic(endpoint_->ep, &fields[0], 1, memory, &fields[1], memory, &fields[2],
                              memory, peer.address, remote, key, type, op, &operation)
          : fi_fetch_atomic(endpoint_->ep, &fields[0], 1, memory, &fields[2], memory, peer.address,
                            remote, key, type, op, &operation);
  return submitted(operation, State::transmitting, result);
}

}  // namespace jfabric::ofi

using namespace jfabric::ofi;

int32_t jf_ofi_put(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key) {
  return Entered(port)->transfer(true, token, *from_handle<Peer>(peer), {address, length, memory},
                                 remote, key);
}

int32_t jf_ofi_get(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key) {
  return Entered(port)->transfer(false, token, *from_handle<Peer>(peer), {address, length, memory},
                                 remote, key);
}

int32_t jf_ofi_atomic(int64_t port, int64_t token, int64_t peer, int32_t kind, int32_t width,
                      int64_t scratch, int64_t memory, int64_t remote, int64_t key) {
  return Entered(port)->atomic(token, *from_handle<Peer>(peer), kind, width,
                               {scratch, width, memory}, remote, key);
}
