// The libfabric backend's native side, as Java sees it. io.jfabric.spi.Port states the rules.
//
// Handles and addresses are int64_t. A function that makes a handle returns it, or a negative
// libfabric error; jf_ofi_failed_call then names the call. A submit returns a status of
// jfabric/completions.h. A function that fills `out` returns the whole length, which may exceed
// `capacity`, or a negative error.
#pragma once

#include <stdint.h>

// The workarounds that a domain applies. io.jfabric.ofi.Quirk says where, and why.
#define JF_OFI_OVERFLOW_AREA 0x001
#define JF_OFI_DOMAIN_PER_PORT 0x002
#define JF_OFI_NO_INJECT 0x004
#define JF_OFI_NO_DESCRIPTOR 0x008
#define JF_OFI_GROW_QUEUES 0x010
#define JF_OFI_HOOK_RXM 0x020
#define JF_OFI_CUT_SOCKETS 0x100000
#define JF_OFI_WATCH_CONNECTION_TABLE 0x200000
#define JF_OFI_SEGMENTS 0x040
#define JF_OFI_SHARED_RECEIVE_SLOTS 0x100
#define JF_OFI_IO_ERROR_IS_LOSS 0x200
#define JF_OFI_VERBS_STATUS 0x400
#define JF_OFI_FAIL_CONNECTIONS_FIRST 0x800
#define JF_OFI_MUTE_SIGNAL 0x1000
#define JF_OFI_KEEP_FIRST_DOMAIN 0x080
#define JF_OFI_EVENT_QUEUE 0x2000
#define JF_OFI_CLOSE_ON_A_THREAD 0x4000
#define JF_OFI_KEEP_ADDRESSES 0x8000
#define JF_OFI_NO_SIGNAL_HANDLERS 0x10000
#define JF_OFI_LOCK_REGISTRATIONS 0x20000
#define JF_OFI_EFA_STATUS 0x40000

// The groups of redirected calls. The second needs the first.
#define JF_OFI_REDIRECT_TRUNCATION 0x1
#define JF_OFI_REDIRECT_SHM 0x2

// What an entry of discovery can do, besides tagged messages.
#define JF_OFI_CAN_RMA 0x1
#define JF_OFI_CAN_ATOMIC 0x2
#define JF_OFI_CAN_DEVICE_MEMORY 0x4

#define JF_OFI_MAX_PARTS 8
#define JF_OFI_LONG_EAGER_BYTES 65536
#define JF_OFI_MAX_SEGMENT_PEERS 248

// The library.

// The loaded libfabric's version, as FI_VERSION encodes it.
int32_t jf_ofi_library_version();
int32_t jf_ofi_library_path(int8_t* out, int32_t capacity);
int32_t jf_ofi_error_text(int32_t code, int8_t* out, int32_t capacity);
// The call that made this thread's last failure.
int32_t jf_ofi_failed_call(int8_t* out, int32_t capacity);
// One line for each entry of a provider with the given JF_OFI_CAN_ bits. Tabs separate the
// provider's full name, the domain, the IP address or nothing, and the link's bits per second.
int32_t jf_ofi_discover(const char* provider, int32_t abilities, int8_t* out, int32_t capacity);

// The first tells whether a group can be installed. The second installs it, unless that is done.
bool jf_ofi_can_redirect(int32_t group);
void jf_ofi_redirect(int32_t group);

// Domains and memory.

int64_t jf_ofi_domain_open(const char* provider, int32_t abilities, const char* name,
                           const char* ip, int32_t quirks);
int32_t jf_ofi_domain_protocol(int64_t domain, int8_t* out, int32_t capacity);
int64_t jf_ofi_domain_max_message(int64_t domain);
int64_t jf_ofi_domain_tag_bits(int64_t domain);
int32_t jf_ofi_domain_max_parts(int64_t domain);
bool jf_ofi_domain_virtual_addresses(int64_t domain);
void jf_ofi_domain_close(int64_t domain);
// `type` is the ordinal of an io.jfabric.MemoryType, and `gpu` the number of its device.
int64_t jf_ofi_memory_register(int64_t domain, int64_t address, int64_t length, bool writable,
                               int32_t type, int32_t gpu);
int64_t jf_ofi_memory_key(int64_t port, int64_t memory);
void jf_ofi_memory_close(int64_t memory);

// Ports and peers.

// The shm provider takes signals in the first step, and makes the file that its handler would
// remove in the second. A port is closed if either fails. It listens on `ip_port`, unless that is
// 0.
int64_t jf_ofi_port_create(int64_t domain, int32_t slots, int32_t ip_port);
int32_t jf_ofi_port_enable(int64_t port);
int32_t jf_ofi_port_address(int64_t port, int8_t* out, int32_t capacity);
int64_t jf_ofi_port_records(int64_t port);
int32_t jf_ofi_port_record_capacity(int64_t port);
// Where Java puts a list: address, length and memory of each of up to JF_OFI_MAX_PARTS parts.
int64_t jf_ofi_port_parts(int64_t port);
// Gives the number of records, or -1 if there is none although it has served a peer.
int32_t jf_ofi_poll(int64_t port);
int32_t jf_ofi_arm(int64_t port);
void jf_ofi_port_close(int64_t port);
int64_t jf_ofi_connect(int64_t port, const int8_t* address, int32_t length);
int32_t jf_ofi_describe_peer(int64_t port, int64_t peer, int8_t* out, int32_t capacity);
void jf_ofi_disconnect(int64_t port, int64_t peer);
int32_t jf_ofi_sever(int64_t port, int64_t token, int64_t peer);
int32_t jf_ofi_last_cut(int64_t peer);
void jf_ofi_cut_by_peer(int64_t port, int64_t peer, int32_t connection);

// Messages.

int32_t jf_ofi_send_tagged(int64_t port, int64_t token, int64_t peer, int64_t address,
                           int64_t length, int64_t memory, int64_t tag);
int32_t jf_ofi_send_parts(int64_t port, int64_t token, int64_t peer, int32_t count, int64_t tag);
int32_t jf_ofi_send_untagged(int64_t port, int64_t token, int64_t peer, int64_t address,
                             int64_t length, int64_t memory);
int32_t jf_ofi_receive_tagged(int64_t port, int64_t token, int64_t address, int64_t length,
                              int64_t memory, int64_t tag, int64_t mask);
int32_t jf_ofi_receive_parts(int64_t port, int64_t token, int32_t count, int64_t tag, int64_t mask);
int32_t jf_ofi_receive_untagged(int64_t port, int64_t token, int64_t address, int64_t length,
                                int64_t memory);
// Gives the message, or 0.
int64_t jf_ofi_probe(int64_t port, int64_t tag, int64_t mask);
int64_t jf_ofi_probed_tag(int64_t message);
int64_t jf_ofi_probed_length(int64_t message);
int32_t jf_ofi_receive_probed(int64_t port, int64_t token, int64_t message, int64_t address,
                              int64_t length, int64_t memory);
void jf_ofi_cancel(int64_t port, int64_t token);
void jf_ofi_withdraw(int64_t port, int64_t token);

// One-sided operations.

int32_t jf_ofi_put(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key);
int32_t jf_ofi_get(int64_t port, int64_t token, int64_t peer, int64_t address, int64_t length,
                   int64_t memory, int64_t remote, int64_t key);
// `kind` is the ordinal of an io.jfabric.spi.AtomicKind. It always fetches.
int32_t jf_ofi_atomic(int64_t port, int64_t token, int64_t peer, int32_t kind, int32_t width,
                      int64_t scratch, int64_t memory, int64_t remote, int64_t key);
