// The reliable endpoint of the profiles efa, cxi, opx and psm3, and what it is bound to.
//
// It has its own matching and rendezvous, as those providers do. Under rxm, the tests would meet
// rxm's bugs in place of the adapter's rules. One thread calls an endpoint at a time.
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <atomic>
#include <list>
#include <mutex>

#include "links.h"
#include "profile.h"

namespace strict {

struct Domain;
class Endpoint;

struct Region : fid_mr {
  Domain* domain;
  iovec range;
  uint64_t access;
  uint64_t number;
  // Only with FI_MR_ENDPOINT.
  Endpoint* endpoint;
};

struct Domain : fid_domain {
  uint32_t api_version = 0;
  std::mutex mutex;
  std::map<uint64_t, Region*> regions;
  std::atomic<int> endpoints{0};
  // The calls of its endpoints that are under way.
  std::atomic<int> calls{0};
};

struct Queue : fid_cq {
  Endpoint* endpoint = nullptr;
  int descriptor = -1;
  std::deque<fi_cq_err_entry> entries;
};

struct Events : fid_eq {
  size_t errors = 0;
};

struct Addresses : fid_av {
  Endpoint* endpoint = nullptr;
  // 0 where one was removed.
  std::vector<Name> names;
};

// Local memory, as the caller gave it.
struct Buffer {
  const iovec* parts;
  void** descriptors;
  size_t count;
};

class Endpoint : public fid_ep {
 public:
  explicit Endpoint(Domain& domain);

  // A null context makes it an injection.
  ssize_t send(Buffer buffer, fi_addr_t to, bool tagged, uint64_t tag, void* context);
  ssize_t receive(Buffer buffer, bool tagged, uint64_t tag, uint64_t ignore, void* context,
                  uint64_t flags);
  ssize_t cancel(void* context);
  // The packet is a write, a read or an atomic.
  ssize_t access(Packet packet, Buffer buffer, fi_addr_t to, void* context);
  void check(Buffer buffer) const;
  void progress();
  void forget(Name peer);

  Domain& domain;
  Links links;
  Queue* queue = nullptr;
  Events* events = nullptr;
  Addresses* addresses = nullptr;
  std::atomic<int> bound_regions{0};

 private:
  struct Transfer {
    void* context = nullptr;
    std::vector<iovec> parts;
    size_t room = 0;
    Name peer = 0;
    // The packet that started it; for a receive, `eager` until it is matched.
    Packet::Type type = Packet::eager;
    bool tagged = false;
    uint64_t tag = 0;
    uint64_t ignore = 0;
    size_t total = 0;

    Transfer(Buffer buffer, void* context);
    void copy(size_t offset, char* bytes, size_t length, bool inwards) const;
    bool matches(const Packet& packet) const {
      return tagged == packet.tagged && ((tag ^ packet.tag) & ~ignore) == 0;
    }
  };

  struct Unexpected {
    Packet packet;
    std::vector<char> payload;
  };

  ssize_t admit(Buffer buffer, size_t most_parts, fi_addr_t to) const;
  void take(const Packet& packet, const char* payload);
  void match(Transfer receive, const Packet& packet, const char* payload);
  void serve(const Packet& request, const char* payload);
  void refuse(const Packet& request);
  template <typename Action>
  bool with_target(const Packet& request, uint64_t access, Action act);
  void reply(const Packet& request, Packet::Type type, Outgoing outgoing);
  void complete(const Transfer& transfer, int error = 0);
  void lose(Name peer);
  void report_without_operation();
  bool is_emulated(Packet::Type type) const;

  std::list<Transfer> posted_;
  std::list<Unexpected> unexpected_;
  std::map<void*, Unexpected> claimed_;
  std::map<uint64_t, Transfer> transfers_;
  uint64_t ids_ = 0;
};

}  // namespace strict
