#include "links.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

namespace strict {
namespace {

sockaddr_in loopback(uint16_t port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

}  // namespace

Links::Links()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (epoll_ < 0 || bind(listener_, generic, length) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic, &length) != 0) {
    return;
  }
  name_ = kNameBit | Name{std::random_device{}()} << 16 | ntohs(address.sin_port);
  watch(EPOLL_CTL_ADD, listener_, EPOLLIN, listener_);
}

Links::~Links() {
  close(listener_);
  for (auto& entry : links_) close(entry.second.socket);
  for (auto& entry : inbound_) close(entry.first);
  close(epoll_);
}

void Links::watch(int operation, int socket, uint32_t events, uint64_t name) {
  epoll_event event{events, {}};
  event.data.u64 = name;
  epoll_ctl(epoll_, operation, socket, &event);
}

void Links::send(Name to, Outgoing outgoing) {
  auto [entry, is_new] = links_.try_emplace(to);
  Link& link = entry->second;
  if (is_new) {
    link.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int on = 1;
    setsockopt(link.socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    sockaddr_in address = loopback(static_cast<uint16_t>(to));
    // If this fails, so does the first write.
    while (connect(link.socket, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 &&
           errno == EINTR) {
    }
    watch(EPOLL_CTL_ADD, link.socket, EPOLLRDHUP, to);
  }
  outgoing.packet.from = name_;
  outgoing.packet.to = to;
  link.queue.push_back(std::move(outgoing));
  if (!link.waits) flush(to, link);
}

size_t Links::queued(Name to) const {
  auto link = links_.find(to);
  return link == links_.end() ? 0 : link->second.queue.size();
}

void Links::flush(Name to, Link& link) {
  while (!link.queue.empty()) {
    Outgoing& next = link.queue.front();
    Packet& packet = next.packet;
    if (link.bytes.empty()) {
      packet.bytes = std::min(Packet::kPayload, next.total - packet.offset);
      link.bytes.resize(sizeof packet + packet.bytes);
      if (packet.bytes > 0) {
        packet.error = next.read(packet.offset, link.bytes.data() + sizeof packet, packet.bytes);
      }
      packet.last = packet.offset + packet.bytes == next.total || packet.error != 0;
      memcpy(link.bytes.data(), &packet, sizeof packet);
      packet.offset += packet.bytes;
    }
    ssize_t count = ::send(link.socket, link.bytes.data() + link.written,
                           link.bytes.size() - link.written, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) {
      if (errno != EAGAIN) broken_.push_back(to);
      break;
    }
    link.written += count;
    if (link.written < link.bytes.size()) continue;
    link.bytes.clear();
    link.written = 0;
    if (!packet.last) continue;
    if (next.ended) next.ended(true);
    link.queue.pop_front();
  }
  if (link.waits == link.queue.empty()) {
    link.waits = !link.waits;
    watch(EPOLL_CTL_MOD, link.socket, link.waits ? EPOLLRDHUP | EPOLLOUT : EPOLLRDHUP, to);
  }
}

bool Links::has_refused_messages() {
  bool found = false;
  for (auto& [to, link] : links_) {
    if (std::count(broken_.begin(), broken_.end(), to) > 0) continue;
    // Only messages move on: the memory of other transfers may be gone.
    auto is_other = [](const Outgoing& next) { return next.packet.type != Packet::eager; };
    if (link.queue.empty() || is_other(link.queue.front())) continue;
    link.queue.erase(std::remove_if(link.queue.begin(), link.queue.end(), is_other),
                     link.queue.end());
    flush(to, link);
    found |= !link.queue.empty();
  }
  return found;
}

void Links::progress() {
  serve_sockets();
  if (broken_.empty()) return;
  std::vector<Name> dead = broken_;
  // What a peer sent before it went counts.
  for (int round = 0; round < 1024 && serve_sockets(); round++) {
  }
  for (Name name : dead) {
    broken_.erase(std::remove(broken_.begin(), broken_.end(), name), broken_.end());
    auto link = links_.extract(name);
    if (!link) continue;
    close(link.mapped().socket);
    for (Outgoing& lost : link.mapped().queue) {
      if (lost.ended) lost.ended(false);
    }
    on_dead(name);
  }
}

// Tells whether anything has arrived.
bool Links::serve_sockets() {
  epoll_event events[64];
  int count = epoll_wait(epoll_, events, std::size(events), 0);
  bool arrived = false;
  for (const epoll_event* event = events; event < events + count; event++) {
    uint64_t name = event->data.u64;
    if (name & kNameBit) {
      Link& link = links_.at(name);
      if (event->events == EPOLLOUT) {
        flush(name, link);
      } else {
        broken_.push_back(name);
        watch(EPOLL_CTL_DEL, link.socket, 0, name);
      }
      continue;
    }
    arrived = true;
    if (static_cast<int>(name) != listener_) {
      read_from(static_cast<int>(name));
      continue;
    }
    for (int socket; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      inbound_[socket];
      watch(EPOLL_CTL_ADD, socket, EPOLLIN, socket);
      read_from(socket);
    }
  }
  return arrived;
}

void Links::read_from(int socket) {
  static thread_local std::vector<char> chunk(4 * Packet::kPayload);
  std::vector<char>& bytes = inbound_.at(socket);
  ssize_t count = recv(socket, chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count < 0 && errno == EAGAIN) return;
  bool open = count > 0;
  if (open) bytes.insert(bytes.end(), chunk.data(), chunk.data() + count);
  size_t used = 0;
  for (Packet packet; open && bytes.size() - used >= sizeof packet;) {
    memcpy(&packet, bytes.data() + used, sizeof packet);
    open = packet.to == name_;
    if (!open || bytes.size() - used - sizeof packet < packet.bytes) break;
    on_packet(packet, bytes.data() + used + sizeof packet);
    used += sizeof packet + packet.bytes;
  }
  bytes.erase(bytes.begin(), bytes.begin() + used);
  if (open) return;
  inbound_.erase(socket);
  close(socket);
}

}  // namespace strict
