// libfabric's objects and tables of functions around an Endpoint. A call that the model lacks has
// no entry; one that the real provider lacks gives FI_ENOSYS.
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "endpoint.h"

namespace strict {
namespace {

// A table that lasts, filled at the first call.
template <typename Table, typename Fill>
Table* table(Fill fill) {
  static Table filled = [&] {
    Table made{};
    made.size = sizeof made;
    fill(made);
    return made;
  }();
  return &filled;
}

template <typename Object>
int destroy(fid* self) {
  delete reinterpret_cast<Object*>(self);
  return 0;
}

Endpoint& of(fid_ep* self) { return *static_cast<Endpoint*>(self); }
Endpoint& of(fid* self) { return of(reinterpret_cast<fid_ep*>(self)); }

bool has_value(const char* variable, const char* value) {
  const char* set = getenv(variable);
  return set != nullptr && strcmp(set, value) == 0;
}

ssize_t receive_one(fid_ep* self, void* start, size_t length, void* descriptor, bool tagged,
                    uint64_t tag, uint64_t ignore, void* context) {
  iovec part{start, length};
  return of(self).receive({&part, &descriptor, 1}, tagged, tag, ignore, context, 0);
}

ssize_t inject(fid_ep* self, const void* start, size_t length, fi_addr_t to, bool tagged,
               uint64_t tag) {
  iovec part{const_cast<void*>(start), length};
  return of(self).send({&part, nullptr, 1}, to, tagged, tag, nullptr);
}

void fill_messages(fi_ops_msg& calls) {
  calls.recv = [](fid_ep* self, void* start, size_t length, void* descriptor, fi_addr_t,
                  void* context) {
    return receive_one(self, start, length, descriptor, false, 0, 0, context);
  };
  calls.recvv = [](fid_ep* self, const iovec* parts, void** descriptors, size_t count, fi_addr_t,
                   void* context) -> ssize_t {
    if (is(Adapter::opx)) return -FI_ENOSYS;
    return of(self).receive({parts, descriptors, count}, false, 0, 0, context, 0);
  };
  calls.sendmsg = [](fid_ep* self, const fi_msg* m, uint64_t) {
    return of(self).send({m->msg_iov, m->desc, m->iov_count}, m->addr, false, 0, m->context);
  };
  calls.inject = [](fid_ep* self, const void* start, size_t length, fi_addr_t to) {
    return inject(self, start, length, to, false, 0);
  };
}

void fill_tagged(fi_ops_tagged& calls) {
  calls.recv = [](fid_ep* self, void* start, size_t length, void* descriptor, fi_addr_t,
                  uint64_t tag, uint64_t ignore, void* context) {
    return receive_one(self, start, length, descriptor, true, tag, ignore, context);
  };
  calls.recvv = [](fid_ep* self, const iovec* parts, void** descriptors, size_t count, fi_addr_t,
                   uint64_t tag, uint64_t ignore, void* context) -> ssize_t {
    if (is(Adapter::opx)) return -FI_ENOSYS;
    return of(self).receive({parts, descriptors, count}, true, tag, ignore, context, 0);
  };
  calls.recvmsg = [](fid_ep* self, const fi_msg_tagged* m, uint64_t flags) {
    return of(self).receive({m->msg_iov, m->desc, m->iov_count}, true, m->tag, m->ignore,
                            m->context, flags);
  };
  calls.sendmsg = [](fid_ep* self, const fi_msg_tagged* m, uint64_t) {
    return of(self).send({m->msg_iov, m->desc, m->iov_count}, m->addr, true, m->tag, m->context);
  };
  calls.inject = [](fid_ep* self, const void* start, size_t length, fi_addr_t to, uint64_t tag) {
    return inject(self, start, length, to, true, tag);
  };
}

template <Packet::Type kType>
ssize_t transfer(fid_ep* self, const fi_msg_rma* m, uint64_t) {
  Packet packet{};
  packet.type = kType;
  packet.address = m->rma_iov->addr;
  packet.key = m->rma_iov->key;
  return of(self).access(packet, {m->msg_iov, m->desc, m->iov_count}, m->addr, m->context);
}

ssize_t atomic(fid_ep* self, const void* operand, size_t, void* descriptor, const void* expected,
               void*, void* result, void* result_descriptor, fi_addr_t to, uint64_t address,
               uint64_t key, fi_datatype type, fi_op operation, void* context) {
  size_t width = type == FI_UINT32 ? 4 : 8;
  iovec source{const_cast<void*>(operand), width}, part{result, width};
  of(self).check({&source, &descriptor, 1});
  Packet packet{};
  packet.type = Packet::atomic;
  packet.atomic_operation = operation;
  packet.address = address;
  packet.key = key;
  memcpy(&packet.operand, operand, width);
  if (expected != nullptr) memcpy(&packet.expected, expected, width);
  return of(self).access(packet, {&part, &result_descriptor, 1}, to, context);
}

void fill_endpoint(fi_ops& calls) {
  calls.bind = [](fid* self, fid* other, uint64_t) {
    Endpoint& endpoint = of(self);
    if (other->fclass == FI_CLASS_EQ) {
      endpoint.events = reinterpret_cast<Events*>(other);
    } else if (other->fclass == FI_CLASS_CQ) {
      (endpoint.queue = reinterpret_cast<Queue*>(other))->endpoint = &endpoint;
      // Only a poll signals psm3's descriptor.
      epoll_event event{is(Adapter::psm3) ? 0 : uint32_t{EPOLLIN}, {}};
      epoll_ctl(endpoint.queue->descriptor, EPOLL_CTL_ADD, endpoint.links.descriptor(), &event);
    } else {
      (endpoint.addresses = reinterpret_cast<Addresses*>(other))->endpoint = &endpoint;
    }
    return 0;
  };
  calls.control = [](fid*, int command, void*) { return command == FI_ENABLE ? 0 : -FI_ENOSYS; };
  calls.close = [](fid* self) {
    Endpoint& endpoint = of(self);
    if (endpoint.bound_regions > 0)
      violation("an endpoint closes under memory that is bound to it");
    for (bool first = true; is(Adapter::efa) && endpoint.links.has_refused_messages();) {
      if (std::exchange(first, false)) trace("fi_close waits for a peer");
      usleep(1000);
    }
    endpoint.domain.endpoints--;
    delete &endpoint;
    return 0;
  };
}

int open_endpoint(fid_domain* owner, fi_info*, fid_ep** made, void* context) {
  Domain& domain = *static_cast<Domain*>(owner);
  auto* endpoint = new Endpoint(domain);
  if (endpoint->links.name() == 0) {
    delete endpoint;
    return -FI_EMFILE;
  }
  trace("endpoints on this domain: " + std::to_string(++domain.endpoints));
  endpoint->fid = {FI_CLASS_EP, context, table<fi_ops>([](fi_ops& all) { fill_endpoint(all); })};
  endpoint->ops = table<fi_ops_ep>([](fi_ops_ep& calls) {
    calls.cancel = [](fid* self, void* operation) { return of(self).cancel(operation); };
  });
  endpoint->cm = table<fi_ops_cm>([](fi_ops_cm& calls) {
    calls.getname = [](fid* self, void* into, size_t* length) {
      Name name = of(self).links.name();
      memcpy(into, &name, *length = sizeof name);
      return 0;
    };
  });
  endpoint->msg = table<fi_ops_msg>(fill_messages);
  endpoint->tagged = table<fi_ops_tagged>(fill_tagged);
  endpoint->rma = table<fi_ops_rma>([](fi_ops_rma& calls) {
    calls.readmsg = transfer<Packet::read>;
    calls.writemsg = transfer<Packet::write>;
  });
  endpoint->atomic = table<fi_ops_atomic>([](fi_ops_atomic& calls) {
    calls.compwrite = atomic;
    calls.readwrite = [](fid_ep* self, const void* operand, size_t count, void* descriptor,
                         void* result, void* result_descriptor, fi_addr_t to, uint64_t address,
                         uint64_t key, fi_datatype type, fi_op operation, void* context) {
      return atomic(self, operand, count, descriptor, nullptr, nullptr, result, result_descriptor,
                    to, address, key, type, operation, context);
    };
  });
  *made = endpoint;
  return 0;
}

ssize_t read_queue(fid_cq* self, void* into, size_t most) {
  auto& queue = *static_cast<Queue*>(self);
  queue.endpoint->progress();
  size_t count = 0;
  for (; count < most && !queue.entries.empty() && queue.entries.front().err == 0; count++) {
    const fi_cq_err_entry& entry = queue.entries.front();
    static_cast<fi_cq_tagged_entry*>(into)[count] = {entry.op_context, 0, entry.len,
                                                     nullptr,          0, entry.tag};
    queue.entries.pop_front();
  }
  if (count > 0) return count;
  return queue.entries.empty() ? -FI_EAGAIN : -FI_EAVAIL;
}

int open_queue(fid_domain*, fi_cq_attr* attributes, fid_cq** made, void* context) {
  bool waits = attributes->wait_obj != FI_WAIT_NONE;
  if (waits && is(Adapter::efa) && fi_version() < FI_VERSION(2, 5)) return -FI_ENOSYS;
  auto* queue = new Queue{};
  // The endpoint comes later, and its descriptor is put into this one.
  if (waits && !is(Adapter::opx)) queue->descriptor = epoll_create1(EPOLL_CLOEXEC);
  queue->fid = {FI_CLASS_CQ, context, table<fi_ops>([](fi_ops& calls) {
                  calls.close = [](fid* self) {
                    close(reinterpret_cast<Queue*>(self)->descriptor);
                    return destroy<Queue>(self);
                  };
                  calls.control = [](fid* self, int command, void* result) {
                    int descriptor = reinterpret_cast<Queue*>(self)->descriptor;
                    if (command != FI_GETWAIT || descriptor < 0) return -FI_ENOSYS;
                    *static_cast<int*>(result) = descriptor;
                    return 0;
                  };
                })};
  queue->ops = table<fi_ops_cq>([](fi_ops_cq& calls) {
    calls.read = read_queue;
    calls.readerr = [](fid_cq* self, fi_cq_err_entry* into, uint64_t) -> ssize_t {
      auto& entries = static_cast<Queue*>(self)->entries;
      if (entries.empty() || entries.front().err == 0) return -FI_EAGAIN;
      *into = entries.front();
      entries.pop_front();
      return 1;
    };
  });
  *made = queue;
  return 0;
}

int try_wait(fid_fabric*, fid** objects, int) {
  auto& queue = *reinterpret_cast<Queue*>(*objects);
  if (is(Adapter::psm3)) trace("a worker sleeps on a descriptor that nothing signals");
  return queue.entries.empty() && !queue.endpoint->links.has_work() ? 0 : -FI_EAGAIN;
}

int open_addresses(fid_domain*, fi_av_attr*, fid_av** made, void* context) {
  auto* addresses = new Addresses{};
  addresses->fid = {FI_CLASS_AV, context,
                    table<fi_ops>([](fi_ops& calls) { calls.close = destroy<Addresses>; })};
  addresses->ops = table<fi_ops_av>([](fi_ops_av& calls) {
    calls.insert = [](fid_av* self, const void* bytes, size_t, fi_addr_t* index, uint64_t, void*) {
      std::vector<Name>& names = static_cast<Addresses*>(self)->names;
      Name name;
      memcpy(&name, bytes, sizeof name);
      if ((name & kNameBit) == 0) return 0;
      *index = names.size();
      names.push_back(name);
      return 1;
    };
    calls.remove = [](fid_av* self, fi_addr_t* index, size_t, uint64_t) {
      auto& addresses = *static_cast<Addresses*>(self);
      addresses.endpoint->forget(std::exchange(addresses.names.at(*index), 0));
      return 0;
    };
    calls.straddr = [](fid_av*, const void* bytes, char* text, size_t* length) -> const char* {
      uint16_t port;
      memcpy(&port, bytes, sizeof port);
      snprintf(text, *length, "strict://%u", port);
      return text;
    };
  });
  *made = addresses;
  return 0;
}

// opx's table of keys has no lock.
std::unique_lock<std::mutex> change_regions(Domain& domain) {
  if (is(Adapter::opx) && domain.calls > 0) violation("the table of keys changes during a call");
  return std::unique_lock(domain.mutex);
}

void fill_region(fi_ops& calls) {
  calls.close = [](fid* self) {
    auto* region = reinterpret_cast<Region*>(self);
    auto lock = change_regions(*region->domain);
    region->domain->regions.erase(region->number);
    if (region->endpoint != nullptr) region->endpoint->bound_regions--;
    return destroy<Region>(self);
  };
  calls.bind = [](fid* self, fid* other, uint64_t) {
    auto* region = reinterpret_cast<Region*>(self);
    if (region->endpoint != nullptr || &of(other).domain != region->domain) return -FI_EINVAL;
    auto lock = change_regions(*region->domain);
    (region->endpoint = &of(other))->bound_regions++;
    return 0;
  };
  calls.control = [](fid* self, int command, void*) {
    auto* region = reinterpret_cast<Region*>(self);
    if (command != FI_ENABLE || region->endpoint == nullptr) return -FI_EINVAL;
    region->key = region->number;
    return 0;
  };
}

int register_memory(fid* self, const fi_mr_attr* attributes, uint64_t, fid_mr** made) {
  static std::atomic<uint64_t> keys{1};
  if (attributes->iface != FI_HMEM_SYSTEM) return -FI_ENOSYS;
  auto& domain = *reinterpret_cast<Domain*>(self);
  uint64_t key = profile->mr_mode & FI_MR_PROV_KEY ? keys++ : attributes->requested_key;
  auto lock = change_regions(domain);
  if (domain.regions.count(key) > 0) return -FI_ENOKEY;
  auto* region = new Region{{}, &domain, *attributes->mr_iov, attributes->access, key, nullptr};
  region->fid = {FI_CLASS_MR, nullptr, table<fi_ops>([](fi_ops& all) { fill_region(all); })};
  region->mem_desc = region;
  region->key = profile->mr_mode & FI_MR_ENDPOINT ? FI_KEY_NOTAVAIL : key;
  *made = domain.regions[key] = region;
  return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
  trace("a domain has API " + std::to_string(FI_MAJOR(fabric->api_version)) + "." +
        std::to_string(FI_MINOR(fabric->api_version)));
  if (info->caps & FI_HMEM) trace("a domain has FI_HMEM");
  if (is(Adapter::cxi)) {
    bool off =
        has_value("FI_MR_CACHE_MONITOR", "disabled") || has_value("FI_MR_CACHE_MAX_COUNT", "0");
    trace(off ? "each message is mapped anew" : "mappings are cached");
  }
  auto* domain = new Domain{};
  domain->api_version = fabric->api_version;
  domain->fid = {FI_CLASS_DOMAIN, context, table<fi_ops>([](fi_ops& calls) {
                   calls.close = [](fid* self) {
                     auto* closing = reinterpret_cast<Domain*>(self);
                     if (closing->endpoints > 0 || !closing->regions.empty()) {
                       violation("a domain closes that is in use");
                     }
                     return destroy<Domain>(self);
                   };
                 })};
  domain->ops = table<fi_ops_domain>([](fi_ops_domain& calls) {
    calls.av_open = open_addresses;
    calls.cq_open = open_queue;
    calls.endpoint = open_endpoint;
  });
  domain->mr = table<fi_ops_mr>([](fi_ops_mr& calls) { calls.regattr = register_memory; });
  *made = domain;
  return 0;
}

int open_events(fid_fabric*, fi_eq_attr*, fid_eq** made, void* context) {
  if (is(Adapter::opx)) return -FI_ENOSYS;
  auto* events = new Events{};
  events->fid = {FI_CLASS_EQ, context,
                 table<fi_ops>([](fi_ops& calls) { calls.close = destroy<Events>; })};
  events->ops = table<fi_ops_eq>([](fi_ops_eq& calls) {
    calls.readerr = [](fid_eq* self, fi_eq_err_entry* into, uint64_t) -> ssize_t {
      size_t& errors = static_cast<Events*>(self)->errors;
      if (errors == 0) return -FI_EAGAIN;
      errors--;
      into->err = FI_ECONNABORTED;
      trace("an error was read from the event queue");
      return sizeof *into;
    };
  });
  *made = events;
  return 0;
}

// opx takes SIGSEGV and others. Whoever can read the JVM's handler could also replace it.
void try_to_take_a_signal() {
  uintptr_t action[8] = {};
  syscall(SYS_rt_sigaction, SIGSEGV, nullptr, action, 8);
  trace(action[0] == 0 ? "SIGSEGV is out of reach" : "SIGSEGV was taken");
}

}  // namespace

int rdm_getinfo(uint32_t version, const char*, const char*, uint64_t, const fi_info* hints,
                fi_info** found) {
  if (hints == nullptr || hints->ep_attr->type != FI_EP_RDM) return -FI_ENODATA;
  bool on_device = (hints->caps & FI_HMEM) != 0;
  int mr_mode = profile->mr_mode | (on_device ? FI_MR_HMEM : 0);
  if ((hints->domain_attr->mr_mode & mr_mode) != mr_mode) return -FI_ENODATA;
  bool is_old = version < FI_VERSION(1, 18) && fi_version() >= FI_VERSION(1, 18);
  if (is(Adapter::efa) && on_device && (hints->caps & FI_ATOMIC) && is_old) return -FI_ENODATA;
  fi_info* entry = *found = fi_dupinfo(hints);
  free(std::exchange(entry->fabric_attr->prov_name, nullptr));
  entry->fabric_attr->name = strdup(profile->name);
  entry->domain_attr->name = strdup(profile->domain);
  entry->domain_attr->mr_mode = mr_mode;
  entry->domain_attr->mr_key_size = is(Adapter::efa) ? 4 : 8;
  entry->ep_attr->max_msg_size = profile->max_message;
  entry->ep_attr->mem_tag_format = profile->tag_bits & 0xaaaa'aaaa'aaaa'aaaa;
  entry->tx_attr->inject_size = profile->inject_size;
  entry->tx_attr->iov_limit = profile->send_parts;
  entry->rx_attr->iov_limit = profile->receive_parts;
  entry->rx_attr->size = is(Adapter::efa) ? 8192 : SIZE_MAX;
  if (is(Adapter::psm3)) {
    // It also runs over the sockets of any network interface.
    *found = fi_dupinfo(entry);
    free(std::exchange((*found)->domain_attr->name, strdup("eth9")));
    (*found)->next = entry;
  }
  return 0;
}

int rdm_fabric(fi_fabric_attr*, fid_fabric** made, void* context) {
  if (is(Adapter::opx)) try_to_take_a_signal();
  *made = new fid_fabric{};
  (*made)->fid = {FI_CLASS_FABRIC, context,
                  table<fi_ops>([](fi_ops& calls) { calls.close = destroy<fid_fabric>; })};
  (*made)->ops = table<fi_ops_fabric>([](fi_ops_fabric& calls) {
    calls.domain = open_domain;
    calls.eq_open = open_events;
    if (!is(Adapter::opx)) calls.trywait = try_wait;
  });
  return 0;
}

}  // namespace strict
