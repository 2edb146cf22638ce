// The profile of verbs on ConnectX: libfabric's tcp provider under that name, below the real rxm.
//
// It offers FI_HMEM, reports no speed, checks each descriptor, and tells late that a connection
// has ended. The engine's own hooks for verbs are stacked on top of these.
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "profile.h"

namespace strict {
namespace {

using Clock = std::chrono::steady_clock;
using Info = std::unique_ptr<fi_info, void (*)(fi_info*)>;

constexpr std::chrono::milliseconds kNoticeDelay{50};
constexpr const char* kDevices[] = {"mlx5_0", "mlx5_1"};

struct Region {
  fid* domain;
  iovec range;
};

struct Notice {
  fid_eq* events;
  fid* endpoint;
  Clock::time_point due;
};

struct State {
  std::mutex mutex;
  // By descriptor, which is the address of the registration.
  std::map<void*, Region> regions;
  std::map<fid*, fid*> domain_of;
  std::map<fid*, fid_cq*> queue_of;
  std::map<fid*, int> queues_in;
  std::list<Notice> notices;
};
State& state = *new State;

// One of tcp's tables of functions, and a copy in which some are replaced. `Kind` tells two apart.
template <typename Table, int Kind = 0>
struct Calls {
  static inline Table* tcp;

  template <typename Edit>
  static void replace(Table*& slot, Edit edit) {
    static Table* const copy = [&] {
      tcp = slot;
      // A newer library's table may be longer.
      auto* made = static_cast<Table*>(calloc(1, std::max(slot->size, sizeof(Table))));
      memcpy(made, slot, slot->size);
      edit(*made);
      return made;
    }();
    slot = copy;
  }
};

void rename(char*& name, const char* to) {
  free(name);
  name = to == nullptr ? nullptr : strdup(to);
}

Info for_tcp(const fi_info* info) {
  Info copy(fi_dupinfo(info), fi_freeinfo);
  copy->caps &= ~FI_HMEM;
  copy->tx_attr->caps &= ~FI_HMEM;
  copy->rx_attr->caps &= ~FI_HMEM;
  copy->domain_attr->mr_mode &= ~FI_MR_HMEM;
  rename(copy->domain_attr->name, "lo");
  rename(copy->fabric_attr->prov_name, "tcp");
  copy->fabric_attr->prov_version = 0;
  return copy;
}

void check(fid_ep* endpoint, const void* start, size_t length, void* descriptor) {
  if (length == 0) return;
  std::lock_guard lock(state.mutex);
  auto region = state.regions.find(descriptor);
  if (region == state.regions.end()) violation("a buffer has no descriptor");
  if (region->second.domain != state.domain_of.at(&endpoint->fid)) {
    violation("a descriptor is of another domain");
  }
  const iovec& range = region->second.range;
  size_t offset = static_cast<const char*>(start) - static_cast<char*>(range.iov_base);
  if (offset > range.iov_len || length > range.iov_len - offset) {
    violation("a buffer is outside of its registration");
  }
}

void check(fid_ep* endpoint, const iovec* parts, void** descriptors, size_t count) {
  for (size_t index = 0; index < count; index++) {
    check(endpoint, parts[index].iov_base, parts[index].iov_len,
          descriptors == nullptr ? nullptr : descriptors[index]);
  }
}

// An adapter has delivered whatever it has acknowledged. tcp drops unread bytes when it closes, and
// before 1.18 crashes in the middle of a read; so it first reads the connection to its end.
void read_to_the_end(fid_ep* endpoint, fid_cq* queue) {
  sockaddr_in ours{}, theirs{};
  size_t length = sizeof ours;
  if (fi_getname(&endpoint->fid, &ours, &length) != 0) return;
  if (fi_getpeer(endpoint, &theirs, &length) != 0) return;
  auto gives = [](auto question, int socket, const sockaddr_in& expected) {
    sockaddr_in answer{};
    socklen_t size = sizeof answer;
    return question(socket, reinterpret_cast<sockaddr*>(&answer), &size) == 0 &&
           answer.sin_family == AF_INET && answer.sin_port == expected.sin_port;
  };
  // The descriptor is near the start of tcp's endpoint.
  const int* fields = reinterpret_cast<const int*>(endpoint);
  const int* socket = std::find_if(fields, fields + 256, [&](int field) {
    return field > 0 && gives(getpeername, field, theirs) && gives(getsockname, field, ours);
  });
  if (socket == fields + 256) return;
  int descriptor = *socket;
  shutdown(descriptor, SHUT_RDWR);
  char byte;
  for (int round = 0; round < 4096 && recv(descriptor, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
       round++) {
    fi_cq_read(queue, nullptr, 0);
  }
  while (recv(descriptor, nullptr, INT32_MAX, MSG_TRUNC | MSG_DONTWAIT) > 0) {
  }
  for (int round = 0; round < 16; round++) fi_cq_read(queue, nullptr, 0);
}

void adopt_endpoint(fid_ep* endpoint) {
  using Base = Calls<fi_ops, FI_CLASS_EP>;
  Base::replace(endpoint->fid.ops, [](fi_ops& calls) {
    calls.bind = [](fid* self, fid* other, uint64_t flags) {
      if (other->fclass == FI_CLASS_CQ) {
        std::lock_guard lock(state.mutex);
        state.queue_of[self] = reinterpret_cast<fid_cq*>(other);
      }
      return Base::tcp->bind(self, other, flags);
    };
    calls.close = [](fid* self) {
      std::unique_lock lock(state.mutex);
      auto queue = state.queue_of.extract(self);
      state.notices.remove_if([&](const Notice& notice) { return notice.endpoint == self; });
      lock.unlock();
      if (queue) read_to_the_end(reinterpret_cast<fid_ep*>(self), queue.mapped());
      return Base::tcp->close(self);
    };
  });
  using Messages = Calls<fi_ops_msg, FI_CLASS_EP>;
  Messages::replace(endpoint->msg, [](fi_ops_msg& calls) {
    calls.send = [](fid_ep* self, const void* start, size_t length, void* descriptor,
                    fi_addr_t peer, void* context) {
      check(self, start, length, descriptor);
      return Messages::tcp->send(self, start, length, descriptor, peer, context);
    };
    calls.sendv = [](fid_ep* self, const iovec* parts, void** descriptors, size_t count,
                     fi_addr_t peer, void* context) {
      check(self, parts, descriptors, count);
      return Messages::tcp->sendv(self, parts, descriptors, count, peer, context);
    };
  });
  using Rma = Calls<fi_ops_rma>;
  Rma::replace(endpoint->rma, [](fi_ops_rma& calls) {
    calls.readv = [](fid_ep* self, const iovec* parts, void** descriptors, size_t count,
                     fi_addr_t peer, uint64_t remote, uint64_t key, void* context) {
      check(self, parts, descriptors, count);
      return Rma::tcp->readv(self, parts, descriptors, count, peer, remote, key, context);
    };
    calls.readmsg = [](fid_ep* self, const fi_msg_rma* message, uint64_t flags) {
      check(self, message->msg_iov, message->desc, message->iov_count);
      return Rma::tcp->readmsg(self, message, flags);
    };
    calls.writemsg = [](fid_ep* self, const fi_msg_rma* message, uint64_t flags) {
      check(self, message->msg_iov, message->desc, message->iov_count);
      return Rma::tcp->writemsg(self, message, flags);
    };
  });
}

int register_memory(fid* domain, const fi_mr_attr* attributes, uint64_t flags, fid_mr** made) {
  if (attributes->iface != FI_HMEM_SYSTEM) return -FI_ENOSYS;
  int result = Calls<fi_ops_mr>::tcp->regattr(domain, attributes, flags, made);
  if (result != 0) return result;
  using Base = Calls<fi_ops, FI_CLASS_MR>;
  Base::replace((*made)->fid.ops, [](fi_ops& calls) {
    calls.close = [](fid* self) {
      std::unique_lock lock(state.mutex);
      state.regions.erase(self);
      lock.unlock();
      return Base::tcp->close(self);
    };
  });
  (*made)->mem_desc = *made;
  std::lock_guard lock(state.mutex);
  state.regions[*made] = {domain, *attributes->mr_iov};
  return 0;
}

void adopt_domain(fid_domain* opened) {
  // Through this, tcp before 1.20 would ask rxm where a payload belongs. No adapter can.
  Calls<fi_ops, FI_CLASS_DOMAIN>::replace(opened->fid.ops, [](fi_ops& calls) {
    calls.ops_set = [](fid*, const char*, uint64_t, void*, void*) { return -FI_ENOSYS; };
  });
  Calls<fi_ops_mr>::replace(opened->mr, [](fi_ops_mr& calls) {
    calls.regattr = register_memory;
    calls.reg = [](fid* domain, const void* start, size_t length, uint64_t access, uint64_t offset,
                   uint64_t key, uint64_t flags, fid_mr** made, void* context) {
      iovec range{const_cast<void*>(start), length};
      // Newer libraries have a longer structure.
      fi_mr_attr attributes[2] = {};
      attributes->mr_iov = &range;
      attributes->iov_count = 1;
      attributes->access = access;
      attributes->offset = offset;
      attributes->requested_key = key;
      attributes->context = context;
      return register_memory(domain, attributes, flags, made);
    };
  });
  using Domain = Calls<fi_ops_domain>;
  Domain::replace(opened->ops, [](fi_ops_domain& calls) {
    calls.endpoint = [](fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
      int result = Domain::tcp->endpoint(domain, for_tcp(info).get(), made, context);
      if (result != 0) return result;
      adopt_endpoint(*made);
      std::lock_guard lock(state.mutex);
      state.domain_of[&(*made)->fid] = &domain->fid;
      return 0;
    };
    calls.srx_ctx = [](fid_domain* domain, fi_rx_attr* attributes, fid_ep** made, void* context) {
      trace("a shared receive queue has " + std::to_string(attributes->size) + " entries");
      int result = Domain::tcp->srx_ctx(domain, attributes, made, context);
      if (result != 0) return result;
      using Base = Calls<fi_ops, FI_CLASS_SRX_CTX>;
      Base::replace((*made)->fid.ops, [](fi_ops& base) {
        base.close = [](fid* self) {
          std::unique_lock lock(state.mutex);
          state.queues_in[state.domain_of.at(self)]--;
          lock.unlock();
          return Base::tcp->close(self);
        };
      });
      std::lock_guard lock(state.mutex);
      state.domain_of[&(*made)->fid] = &domain->fid;
      trace("endpoints on this domain: " + std::to_string(++state.queues_in[&domain->fid]));
      return 0;
    };
  });
}

ssize_t read_event(fid_eq* events, uint32_t* event, void* buffer, size_t length, uint64_t flags) {
  auto* entry = static_cast<fi_eq_cm_entry*>(buffer);
  while (true) {
    ssize_t result = Calls<fi_ops_eq>::tcp->read(events, event, buffer, length, flags);
    // The library reads errors through this call too.
    if (flags != 0) return result;
    std::lock_guard lock(state.mutex);
    if (result > 0 && *event == FI_SHUTDOWN) {
      state.notices.push_back({events, entry->fid, Clock::now() + kNoticeDelay});
      continue;
    }
    auto due = std::find_if(state.notices.begin(), state.notices.end(), [&](const Notice& notice) {
      return notice.events == events && notice.due <= Clock::now();
    });
    if (result != -FI_EAGAIN || due == state.notices.end()) return result;
    *event = FI_SHUTDOWN;
    entry->fid = due->endpoint;
    state.notices.erase(due);
    return sizeof *entry;
  }
}

}  // namespace

int verbs_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
                  const fi_info* hints, fi_info** found) {
  // To open its fabric, rxm asks with a name alone.
  Info unspecific(fi_allocinfo(), fi_freeinfo);
  if (hints == nullptr || hints->ep_attr == nullptr) hints = unspecific.get();
  if (hints->ep_attr->type == FI_EP_RDM || hints->ep_attr->type == FI_EP_DGRAM) return -FI_ENODATA;
  Info question = for_tcp(hints);
  question->ep_attr->type = FI_EP_MSG;
  question->addr_format = FI_SOCKADDR_IN;
  fi_info* answer = nullptr;
  int result = fi_getinfo(version, node, service, flags, question.get(), &answer);
  if (result != 0) return result;
  Info owned(answer, fi_freeinfo);
  *found = nullptr;
  for (const char* device : kDevices) {
    const char* wanted = hints->domain_attr->name;
    if (wanted != nullptr && strcmp(wanted, device) != 0) continue;
    fi_info* entry = *found = fi_dupinfo(answer);
    found = &entry->next;
    rename(entry->domain_attr->name, device);
    rename(entry->fabric_attr->prov_name, nullptr);
    entry->domain_attr->mr_mode = profile->mr_mode;
    entry->ep_attr->max_msg_size = 1 << 30;
    if (hints->caps & FI_HMEM) {
      entry->caps |= FI_HMEM;
      entry->domain_attr->mr_mode |= FI_MR_HMEM;
    }
  }
  return 0;
}

int verbs_fabric(fi_fabric_attr* attributes, fid_fabric** made, void* context) {
  fi_fabric_attr named = *attributes;
  named.prov_name = const_cast<char*>("tcp");
  named.prov_version = 0;
  int result = fi_fabric(&named, made, context);
  if (result != 0) return result;
  using Fabric = Calls<fi_ops_fabric>;
  Fabric::replace((*made)->ops, [](fi_ops_fabric& calls) {
    calls.domain = [](fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
      if (info->caps & FI_HMEM) trace("a domain has FI_HMEM");
      int result = Fabric::tcp->domain(fabric, for_tcp(info).get(), domain, context);
      if (result == 0) adopt_domain(*domain);
      return result;
    };
    calls.passive_ep = [](fid_fabric* fabric, fi_info* info, fid_pep** listener, void* context) {
      return Fabric::tcp->passive_ep(fabric, for_tcp(info).get(), listener, context);
    };
    calls.eq_open = [](fid_fabric* fabric, fi_eq_attr* wanted, fid_eq** events, void* context) {
      int result = Fabric::tcp->eq_open(fabric, wanted, events, context);
      if (result != 0) return result;
      Calls<fi_ops_eq>::replace((*events)->ops, [](fi_ops_eq& eq) { eq.read = read_event; });
      return 0;
    };
  });
  return 0;
}

}  // namespace strict
