// The UCX backend's native side, as Java sees it. io.jfabric.spi.Port states the rules.
//
// Handles and addresses are int64_t. A function that makes a handle returns it, or a negative
// ucs_status_t. A submit returns a status of jfabric/completions.h. A function that fills `out`
// returns the whole length, which may exceed `capacity`, or a negative ucs_status_t.
#pragma once

#include <stdint.h>

// The result of a poll: a count of records, and two flags.
#define JF_UCX_POLL_RECORDS 0x0fffffff
#define JF_UCX_POLL_PROGRESSED 0x10000000
#define JF_UCX_POLL_CLIENTS 0x20000000

#define JF_UCX_MAX_ACTIVE_ID 1023

// An error code of our own, beyond UCX's: the port's queue in shared memory is blocked.
#define JF_UCX_QUEUE_BLOCKED 120

// The library.

// The loaded UCX's version: major << 16 | minor << 8 | release.
int32_t jf_ucx_library_version();
int32_t jf_ucx_library_path(int8_t* out, int32_t capacity);
int32_t jf_ucx_status_text(int32_t status, int8_t* out, int32_t capacity);
// What UCX logged during this thread's last call that made a handle.
int32_t jf_ucx_captured_log(int8_t* out, int32_t capacity);
// One line "transport device" for each that a UCT component, such as "tcp" or "ib", has.
int32_t jf_ucx_devices(const char* component, int8_t* out, int32_t capacity);
// One line "interface address" for each IP address, in the order in which UCX meets them.
int32_t jf_ucx_addresses(int8_t* out, int32_t capacity);
// Why a group of workarounds cannot be installed; nothing if it can, or is. With `install`, it
// installs the group and those that it needs, once for the process.
int32_t jf_ucx_workaround(const char* name, bool install, int8_t* out, int32_t capacity);

// CUDA.

// A GPU's primary context, or a negated CUresult, or 0 if there is no driver.
int64_t jf_ucx_cuda_open(int32_t number);
int32_t jf_ucx_cuda_error_name(int32_t error, int8_t* out, int32_t capacity);
bool jf_ucx_cuda_holds(int64_t cuda, int64_t address);

// Domains and memory.

// `settings` has one line NAME=value for each call of ucp_config_modify. A `max_fragment` other
// than 0 limits the fragments that tcp sends, and needs the workaround `sockets`. `knows_requests`
// allows reading the private header of a request. `cuda` may be 0.
// `tcp_interface` is empty on other transports.
int64_t jf_ucx_domain_open(const char* settings, const char* tcp_interface, int32_t max_fragment,
                           int64_t cuda, bool knows_requests);
void jf_ucx_domain_close(int64_t domain);
// `type` is the ordinal of an io.jfabric.MemoryType.
int64_t jf_ucx_memory_register(int64_t domain, int64_t address, int64_t length, bool writable,
                               int32_t type);
int64_t jf_ucx_memory_allocate(int64_t domain, int64_t length);
int64_t jf_ucx_memory_address(int64_t memory);
int32_t jf_ucx_memory_pack_key(int64_t memory, int8_t* out, int32_t capacity);
void jf_ucx_memory_close(int64_t memory);

// Ports.

// With the group `binding`, tcp listens on `ip_port` unless that is 0. If that port is taken, the
// result is UCS_ERR_ALREADY_EXISTS.
// With `guard_active_ids`, every id above JF_UCX_MAX_ACTIVE_ID gets a handler that drops.
// A disconnect is put off until the handshake is over, or `handshake_millis` old.
// No wait for a peer that may be lost lasts longer than `liveness_millis`.
int64_t jf_ucx_port_open(int64_t domain, const char* name, int32_t slots, int32_t ip_port,
                         bool guard_active_ids, int64_t handshake_millis, int64_t liveness_millis);
int32_t jf_ucx_port_address(int64_t port, int8_t* out, int32_t capacity);
int32_t jf_ucx_port_max_active_header(int64_t port);
int64_t jf_ucx_port_records(int64_t port);
int32_t jf_ucx_port_record_capacity(int64_t port);
int32_t jf_ucx_poll(int64_t port);
int32_t jf_ucx_arm(int64_t port);
int32_t jf_ucx_describe_operation(int64_t port, int64_t token, int8_t* out, int32_t capacity);
void jf_ucx_port_close(int64_t port);

// Peers and listeners. An `ip` has 4 or 16 bytes.

int64_t jf_ucx_connect(int64_t port, const int8_t* address);
int64_t jf_ucx_connect_socket(int64_t port, const int8_t* ip, int32_t ip_length, int32_t scope,
                              int32_t ip_port);
int32_t jf_ucx_describe_peer(int64_t peer, int8_t* out, int32_t capacity);
void jf_ucx_disconnect(int64_t port, int64_t peer);
int32_t jf_ucx_sever(int64_t port, int64_t token, int64_t peer);
int64_t jf_ucx_listen(int64_t port, const int8_t* ip, int32_t ip_length, int32_t scope,
                      int32_t ip_port);
int32_t jf_ucx_listener_ip_port(int64_t listener);
// Takes the next client that waits, or gives 0.
int64_t jf_ucx_listener_next(int64_t listener);
int64_t jf_ucx_accept(int64_t listener, int64_t client);
void jf_ucx_reject(int64_t listener, int64_t client);
void jf_ucx_listener_close(int64_t listener);

// Tagged messages.

int32_t jf_ucx_send_tagged(int64_t port, int64_t token, int64_t peer, int64_t address,
                           int64_t length, int64_t memory, int64_t tag);
int32_t jf_ucx_send_matched(int64_t port, int64_t token, int64_t peer, int64_t address,
                            int64_t length, int64_t memory, int64_t tag);
int32_t jf_ucx_send_parts(int64_t port, int64_t token, int64_t peer, const int64_t* addresses,
                          const int64_t* lengths, int32_t count, int64_t memory, int64_t tag);
int32_t jf_ucx_receive_tagged(int64_t port, int64_t token, int64_t address, int64_t length,
                              int64_t memory, int64_t tag, int64_t mask);
int32_t jf_ucx_receive_parts(int64_t port, int64_t token, const int64_t* addresses,
                             const int64_t* lengths, int32_t count, int64_t memory, int64_t tag,
                             int64_t mask);
// Gives the message, or 0. The next two functions describe the last one found.
int64_t jf_ucx_probe(int64_t port, int64_t tag, int64_t mask);
int64_t jf_ucx_probed_tag(int64_t port);
int64_t jf_ucx_probed_length(int64_t port);
int32_t jf_ucx_receive_probed(int64_t port, int64_t token, int64_t message, int64_t address,
                              int64_t length, int64_t memory);
void jf_ucx_cancel(int64_t port, int64_t token);

// Active messages and the stream.

int32_t jf_ucx_send_active(int64_t port, int64_t token, int64_t peer, int32_t id, int64_t header,
                           int32_t header_length, int64_t address, int64_t length, int64_t memory,
                           bool rendezvous);
int32_t jf_ucx_receive_active(int64_t port, int64_t token, int64_t data, int64_t address,
                              int64_t length, int64_t memory);
void jf_ucx_decline_active(int64_t port, int64_t data);
int32_t jf_ucx_send_stream(int64_t port, int64_t token, int64_t peer, int64_t address,
                           int64_t length, int64_t memory);
int32_t jf_ucx_receive_stream(int64_t port, int64_t token, int64_t peer, int64_t address,
                              int64_t length, int64_t memory, bool all);

// One-sided operations.

int64_t jf_ucx_key_import(int64_t port, int64_t peer, const int8_t* packed, int32_t length);
// Where this process sees `length` bytes at `remote` until the key is released, or 0.
int64_t jf_ucx_key_local_address(int64_t key, int64_t remote, int64_t length);
void jf_ucx_key_release(int64_t port, int64_t key);
int32_t jf_ucx_put(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key);
int32_t jf_ucx_get(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key);
// `kind` is the ordinal of an io.jfabric.spi.AtomicKind.
int32_t jf_ucx_atomic(int64_t port, int64_t token, int64_t peer, int32_t kind, int32_t width,
                      int64_t scratch, int64_t remote, int64_t key);
int32_t jf_ucx_flush(int64_t port, int64_t token, int64_t peer);
