// The groups of workarounds. Each function adds a group's redirections, and changes nothing.
#pragma once

#include "jfabric/redirection_group.h"

namespace jfabric::ucx {

void plan_progress(RedirectionGroup& group);
void plan_endpoints(RedirectionGroup& group);
void plan_messages(RedirectionGroup& group);
void plan_atomics(RedirectionGroup& group);
void plan_sockets(RedirectionGroup& group);
void plan_listener(RedirectionGroup& group);
void plan_tcp(RedirectionGroup& group);
void plan_binding(RedirectionGroup& group);
void plan_shm(RedirectionGroup& group);
void plan_keys(RedirectionGroup& group);

// Parts of those.
void plan_endpoint_numbers(RedirectionGroup& group);
void plan_duplicate_wireup(RedirectionGroup& group);
void plan_socket_watch(RedirectionGroup& group);
void plan_socket_numbers(RedirectionGroup& group);
void plan_tcp_lanes(RedirectionGroup& group);
void plan_queue_reader(RedirectionGroup& group);
void plan_queue_writers(RedirectionGroup& group);

// Sets a descriptor aside for the group `sockets`, to reject a client when no other is free.
void keep_spare_descriptor();

// Whether the group of this name is installed in the process. Any thread may ask.
bool is_installed(const char* name);

}  // namespace jfabric::ucx
