#include "endpoint.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>

#include "jfabric/got.h"
#include "jfabric/ofi.h"
#include "listen_port.h"
#include "signals.h"

namespace jfabric::ofi {
namespace {

constexpr size_t kLargestQueue = 65536;
// The slots that the engine adds for its own traffic. None of them holds a tagged receive.
constexpr size_t kEngineSlots = 1024;
constexpr size_t kSpareEntries = 64;
constexpr size_t kLongestName = 512;

// Gives back `result`. A provider may leave a dangling pointer behind when it fails.
template <typename Fid>
int opened(const char* call, int result, Fid*& object) {
  if (check(call, result) < 0) object = nullptr;
  return result;
}

}  // namespace

int Endpoint::create(Domain& domain, size_t slots, int ip_port) {
  info.reset(fi_dupinfo(&domain.info()));
  if (info == nullptr) return check("fi_dupinfo", -FI_ENOMEM);
  if (ip_port != 0) set_ip_port(*info, ip_port);
  if (domain.has(JF_OFI_GROW_QUEUES)) {
    info->tx_attr->size = std::max(info->tx_attr->size, std::min(slots, kLargestQueue));
    // 1.17 rounds this up to a power of two, and fills two tables of that size at once.
    size_t receives = slots - std::min(slots, kEngineSlots);
    info->rx_attr->size = std::max(info->rx_attr->size, std::min(receives, kLargestQueue));
  }
  int result = 0;
  if (domain.has(JF_OFI_SEGMENTS)) {
    if ((result = Segment::make_room()) < 0) return result;
    segment = std::make_unique<Segment>();
    info->tx_attr->size = std::min(info->tx_attr->size, kQueueEntries);
    info->rx_attr->size = std::min(info->rx_attr->size, kQueueEntries);
    std::string address = Segment::new_address();
    free(info->src_addr);
    info->src_addr = strdup(address.c_str());
    info->src_addrlen = address.size() + 1;
  }
  fabric_domain = domain.domain_for_port();
  if (fabric_domain == nullptr) {
    fabric_domain = std::make_shared<FabricDomain>();
    if ((result = fabric_domain->open(info.get(), domain.quirks())) < 0) return result;
  }
  if ((result = open_queue(slots, !domain.has(JF_OFI_NO_DESCRIPTOR))) < 0) return result;
  if (domain.has(JF_OFI_EVENT_QUEUE)) {
    fi_eq_attr none{};
    result = fi_eq_open(fabric_domain->fabric, &none, &events, nullptr);
    if (opened("fi_eq_open", result, events) < 0) return result;
  }
  fi_av_attr attributes{};
  attributes.type = info->domain_attr->av_type;
  if (segment != nullptr) attributes.count = JF_OFI_MAX_SEGMENT_PEERS;
  result = fi_av_open(fabric_domain->domain, &attributes, &addresses, nullptr);
  if (opened("fi_av_open", result, addresses) < 0) return result;
  auto open_endpoint = [&] {
    result = fi_endpoint(fabric_domain->domain, info.get(), &ep, nullptr);
  };
  if (segment != nullptr) {
    without_signal_handlers(open_endpoint);
  } else {
    if (domain.has(JF_OFI_HOOK_RXM)) rxm = std::make_unique<Rxm>(domain.quirks());
    Rxm::Opening opening(rxm.get());
    open_endpoint();
  }
  if (opened("fi_endpoint", result, ep) < 0 || !domain.has(JF_OFI_WATCH_CONNECTION_TABLE))
    return result;
  fi_cntr_attr counting{};
  result = fi_cntr_open(fabric_domain->domain, &counting, &served, nullptr);
  if (opened("fi_cntr_open", result, served) < 0) return result;
  sockets = std::make_unique<Sockets>();
  return sockets->find_table(ep) ? 0 : unknown_layout();
}

int Endpoint::open_queue(size_t slots, bool with_descriptor) {
  fi_cq_attr attributes{};
  attributes.format = FI_CQ_FORMAT_TAGGED;
  attributes.size = slots + kSpareEntries;
  if (with_descriptor) {
    attributes.wait_obj = FI_WAIT_FD;
    if (fi_cq_open(fabric_domain->domain, &attributes, &queue, nullptr) == 0) {
      if (fi_control(&queue->fid, FI_GETWAIT, &descriptor) != 0) descriptor = -1;
      return 0;
    }
  }
  attributes.wait_obj = FI_WAIT_NONE;
  return opened("fi_cq_open", fi_cq_open(fabric_domain->domain, &attributes, &queue, nullptr),
                queue);
}

int Endpoint::enable() {
  Rxm::Opening opening(rxm.get());
  int result = check("fi_ep_bind", fi_ep_bind(ep, &addresses->fid, 0));
  if (result == 0) result = check("fi_ep_bind", fi_ep_bind(ep, &queue->fid, FI_TRANSMIT | FI_RECV));
  if (result == 0 && events != nullptr)
    result = check("fi_ep_bind", fi_ep_bind(ep, &events->fid, 0));
  if (result == 0 && served != nullptr)
    result = check("fi_ep_bind", fi_ep_bind(ep, &served->fid, FI_REMOTE_READ | FI_REMOTE_WRITE));
  if (result == 0) result = check("listen", listen_early(*info));
  if (result == 0) result = check("fi_enable", fi_enable(ep));
  if (result < 0 && rxm != nullptr) rxm->forget_freed_context(ep);
  if (result < 0) return result;
  enabled_ = true;
  if ((rxm != nullptr && !rxm->start(ep)) || (sockets != nullptr && !sockets->find_receives())) {
    return unknown_layout();
  }
  if ((result = read_name()) < 0) return result;
  return segment == nullptr ? 0 : segment->own(name.c_str());
}

int Endpoint::read_name() {
  char bytes[kLongestName] = {};
  size_t length = sizeof bytes;
  int result = check("fi_getname", fi_getname(&ep->fid, bytes, &length));
  if (result == 0) name.assign(bytes, length);
  return result;
}

void Endpoint::drain_events() {
  fi_eq_err_entry error{};
  while (fi_eq_readerr(events, &error, 0) > 0) error = {};
}

void Endpoint::close_on_a_thread(std::shared_ptr<Endpoint> endpoint,
                                 std::optional<std::chrono::seconds> patience) {
  stay_loaded(reinterpret_cast<void*>(&close_on_a_thread));
  std::packaged_task<void()> close([last = std::move(endpoint)]() mutable { last.reset(); });
  std::future<void> closed = close.get_future();
  try {
    std::thread(std::move(close)).detach();
  } catch (const std::system_error&) {
    return;  // It closes on this thread, with the task.
  }
  if (patience) {
    closed.wait_for(*patience);
  } else {
    closed.wait();
  }
}

Endpoint::~Endpoint() {
  // Closing an shm endpoint that was never enabled follows a null pointer in 1.17.
  if (segment != nullptr && ep != nullptr && !enabled_) return;
  if (rxm != nullptr) rxm->free_payloads();
  close_fid(ep);
  close_fid(addresses);
  close_fid(queue);
  close_fid(events);
  close_fid(served);
}

}  // namespace jfabric::ofi
