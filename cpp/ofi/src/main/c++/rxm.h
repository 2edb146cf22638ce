// Stands between rxm and its core provider, so that rxm never sees a transfer fail.
//
//   Port -> rxm -> [hooks in the core provider's tables of functions] -> tcp, net or verbs
//
// When a connection ends, rxm (1.17 to 2.6) waits for ever for the replies to its requests, leaks
// whatever a failed read or receive held, and reads an unreceived large message through whichever
// connection has that number next. It cleans up well after success. So each such transfer is played
// to its end with made-up completions, and the port learns from `take_loss` that it failed.
//
// Confined as the port is.
#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <random>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "buffer_pool.h"
#include "connections.h"
#include "internals.h"
#include "jfabric/ofi.h"
#include "rxm_wire.h"
#include "wait_signal.h"

namespace jfabric::ofi {

// Hooks the core provider's fabric and domain, which several ports may share.
class RxmCore {
 public:
  // The fabric is rxm's, has this object as its context, and has no domain yet. Tells whether that
  // worked.
  bool hook(fid_fabric* fabric);

 private:
  void hook(fid_domain* domain);

  Hook<fi_ops_fabric, RxmCore> fabric_;
  Hook<fi_ops_domain, RxmCore> domain_;
};

class Rxm final : public Connections {
 public:
  // The longest message that goes to another port without a rendezvous.
  static constexpr size_t kLongEagerBytes = JF_OFI_LONG_EAGER_BYTES;

  // Takes the JF_OFI_ bits of its domain.
  explicit Rxm(int32_t quirks);
  ~Rxm() override;

  // While this exists, the queues that rxm opens on this thread belong to that port.
  struct Opening {
    explicit Opening(Rxm* port) { opening_ = port; }
    ~Opening() { opening_ = nullptr; }
  };

  // Comes once rxm's endpoint is enabled. Tells whether that is built as the hooks expect.
  bool start(fid_ep* endpoint);
  // Comes instead if enabling it has failed.
  void forget_freed_context(fid_ep* endpoint) const;
  // Comes before it closes: rxm would leak the payloads of long messages that nobody received.
  void free_payloads();

  void attach(Peer& peer) override;
  void detach(const Peer& peer) override;
  bool is_closed(Peer& peer) override;
  bool is_ready(Peer& peer) override;
  void cut(const Peer& peer) override;
  void cut_by_peer(Peer& peer, uint32_t generation) override;
  void release(const Peer& peer) override;
  bool is_closing(const std::string& name) override;

  // Starts to end every connection, and refuses new ones. Tells whether one is left.
  bool release_all();
  // Whether polling has work that no descriptor announces.
  bool is_busy() const {
    return !to_close_.empty() || !closed_.empty() || has_orphans() || has_withdrawals() ||
           !completed_sends.empty();
  }

  // The core provider's endpoint for a long eager message; null if rxm is to send this one.
  fid_ep* long_eager_route(const Peer& peer, size_t count, size_t bytes) const;
  // The context holds the header until it shows in `completed_sends`.
  static ssize_t send_long_eager(fid_ep* route, const iovec* parts, size_t count, size_t bytes,
                                 uint64_t tag, fi_context2& context);

  // Whether an operation that rxm reports as done has failed. A send goes by its context, and a
  // receive by the serial in its completion's data.
  bool take_loss(uint64_t name) { return !losses_.empty() && losses_.erase(name) > 0; }
  bool is_lost(uint64_t serial) const { return losses_.count(serial) > 0; }

  // The serials of unreceived tagged messages that can no longer be read.
  bool has_orphans() const { return !orphans_.empty(); }
  uint64_t take_orphan();

  // Asks the peer, which is jfabric, to drop the large message of this send unless it is reading
  // it.
  void withdraw(const void* operation);
  // The peer's part, outside of rxm's calls.
  bool has_withdrawals() const { return !withdrawals_.empty(); }
  void give_up_withdrawn();

  // The context of the send that is being made.
  const void* sending = nullptr;
  // The context and the error, or 0, of each long eager send that has completed.
  std::vector<std::pair<void*, int>> completed_sends;
  WaitSignal signal;

 private:
  friend class RxmCore;

  struct Connection {
    Rxm* owner = nullptr;
    fid_ep* endpoint = nullptr;
    // Empty until it connects or accepts.
    std::string address;
    uint64_t number = 0;
    uint32_t generation = 0;
    uint64_t counterpart = 0;
    int socket = -1;
    bool established = false;
    bool takes_long_eager = false;
    bool closing = false;
    // The core provider has seen its end.
    bool failed = false;
    // Keys of requests_ and incoming_.
    std::unordered_set<uint64_t> requests;
    std::unordered_set<void*> incoming;
    Hook<fi_ops, Connection> base;
    Hook<fi_ops_cm, Connection> cm;
    Hook<fi_ops_msg, Connection> messages;
    Hook<fi_ops_rma, Connection> rma;
  };

  struct Ban {
    uint64_t counterpart;
    std::chrono::steady_clock::time_point since;
    uint32_t last_cut;
  };

  // A large send or an atomic, which ends with the peer's reply.
  struct Request {
    Connection* connection;
    rxm::Type reply;
    // rxm's context; null if it was injected.
    void* context;
    const void* operation;
    // The number by which the peer knows the connection.
    uint64_t peers_number;
    bool withdrawn = false;
  };

  // A large message, from its announcement until its sender is told that it was read.
  struct Incoming {
    enum Stage { announced, reading, read, acknowledging };
    Connection* connection;
    uint64_t serial;
    Stage stage;
  };

  // The start of the context of rxm's receives. The last field is there before 1.20 only.
  struct Buffer {
    fi_context context;
    int state;
    void* descriptor;
    const fid_ep* owner;
    const fid_ep* queue;
    void* unused[3];
    void* matched_receive;
  };

  // rxm_connections.cpp
  static void adopt(fid_ep* endpoint);
  void hook(fid_eq* events);
  int open(Connection& connection, std::string address, uint64_t id);
  int connect(Connection& connection, const void* address, const void* data, size_t length);
  int accept(Connection& connection, const void* data, size_t length);
  ssize_t read_event(fid_eq* events, uint32_t* event, void* entry, size_t length, uint64_t flags);
  void screen(const fi_info& info, rxm::Connect& request);
  void establish(Connection& connection);
  int find_socket(fid_ep* endpoint);
  void end(Connection& connection, bool at_once);
  void make_socket_fail(int socket);
  int close(Connection& connection);
  void forget(Connection& connection);
  Peer* peer_at(const std::string& address) const;
  template <typename Test>
  Connection* find(const std::string& address, Test passes) const;

  // rxm_buffers.cpp
  void hook(fid_ep* receives);
  void keep_spare(Buffer* buffer, void* packet, size_t length, void* descriptor);
  bool release_withheld(fid_ep* endpoint);
  void post_for_connections();
  void post_withheld(size_t wanted);
  ssize_t post_if_wanted(Buffer* buffer);
  ssize_t post(Buffer* buffer);
  ssize_t post_with_extension(Buffer* buffer);
  void take_extension(Buffer* buffer, size_t length);
  void free_payload(Buffer* buffer);
  // Before 1.20, tcp reads a header, and then asks rxm where the payload belongs.
  bool places_directly() const { return posted_length_ == sizeof(rxm::Packet); }
  rxm::Packet& packet_at(void* context) const {
    return *reinterpret_cast<rxm::Packet*>(static_cast<char*>(context) + packet_offset_);
  }
  // rxm's pointer to the payload stands right before the packet.
  void*& payload_of(Buffer* buffer) const {
    return reinterpret_cast<void**>(&packet_at(buffer))[-1];
  }
  void* inline_payload(Buffer* buffer) const { return &packet_at(buffer) + 1; }

  // rxm_eager.cpp
  bool completes_long_eager(void* context, int error);

  // rxm_transfers.cpp
  void hook(fid_cq* queue);
  void hook_transfers(Connection& connection);
  ssize_t sent(Connection& connection, const void* packet, void* context, ssize_t result);
  ssize_t started_read(Connection& connection, void* context, ssize_t result);
  ssize_t read_queue(fi_cq_data_entry* entries, size_t count);
  bool accepts(const fi_cq_data_entry& entry);
  bool accepts_packet(void* context);
  bool accepts_reply(const rxm::Packet& packet);
  bool recover(fi_cq_data_entry& entry);
  bool drop_packet(void* context);
  void orphan_messages(Connection& connection);
  void orphan(void* context);
  static ssize_t inject_read_done(Connection& connection, uint64_t number, uint64_t id,
                                  uint64_t control_data);
  void make_empty(rxm::Packet& packet, uint64_t serial);
  bool flush_next(Connection& connection, fi_cq_data_entry& entry);
  void forget_incoming(void* context);
  uint64_t new_serial();

  static inline thread_local Rxm* opening_ = nullptr;

  const bool over_sockets_;
  const bool crashes_on_close_;
  const bool signals_each_completion_;
  bool started_ = false;
  bool takes_long_eager_ = false;
  // rxm's own, which is known from the first connection on.
  size_t eager_limit_ = SIZE_MAX;
  Hook<fi_ops_eq, Rxm> events_;
  Hook<fi_ops_cq, Rxm> completions_;
  Hook<fi_ops_msg, Rxm> receives_;
  fid_cq* queue_ = nullptr;
  fid_ep* shared_receives_ = nullptr;
  // Takes the calls that rxm still makes on a connection that it has closed.
  fid_ep stub_{};
  fi_ops_msg stub_messages_{};

  std::unordered_map<std::string, Peer*> peers_;
  // Two for the port's own address, and at most one that is open for any other.
  std::unordered_multimap<std::string, Connection*> by_address_;
  std::unordered_map<uint64_t, Connection*> by_number_;
  // Those that rxm must be told to close, and the closed ones whose transfers are being flushed.
  std::list<Connection*> to_close_;
  std::deque<std::unique_ptr<Connection>> closed_;
  // The connection request that rxm is handling, and who sent it.
  rxm::Connect request_{};
  std::string requester_;
  // The counterparts of peers that were cut, oldest first; 0 stands for any at that address.
  std::unordered_map<std::string, Ban> banned_;
  std::deque<std::string> ban_order_;
  bool refuses_all_ = false;
  size_t socket_field_ = 0;
  std::minstd_rand generations_;

  std::unordered_map<uint64_t, Request> requests_;
  // The contexts of requests that the core provider is still sending.
  std::unordered_map<void*, Connection*> unsent_;
  std::unordered_map<void*, Incoming> incoming_;
  std::unordered_set<uint64_t> losses_;
  std::deque<uint64_t> orphans_;
  // The connection's number and the id of each message that its sender takes back.
  std::deque<std::pair<uint64_t, uint64_t>> withdrawals_;
  uint64_t serials_ = 0;
  // One receive buffer is kept back for made-up replies.
  Buffer* spare_ = nullptr;
  // As rxm posted that one.
  ptrdiff_t packet_offset_ = 0;
  size_t posted_length_ = 0;
  int posted_state_ = 0;
  void* spare_descriptor_ = nullptr;
  // Those that rxm believes posted, and that wait for more connections; the next one is last.
  std::vector<Buffer*> withheld_;
  // How many the core provider has, and should have.
  size_t posted_ = 0;
  size_t wanted_posted_ = 0;
  // Where they come from; null unless its layout is the known one.
  BufferPool* pool_ = nullptr;
  // What such a buffer held before its packet, if its pages were released.
  std::vector<char> fresh_buffer_;
  // The memory that lengthens each posted buffer. Every buffer that has had a long payload is a
  // key.
  std::unordered_map<Buffer*, char*> extensions_;
  std::vector<char*> spare_extensions_;
  // An error that rxm is to read next.
  std::optional<fi_cq_err_entry> error_;
};

}  // namespace jfabric::ofi
