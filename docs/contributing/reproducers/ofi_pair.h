// What the libfabric examples share: endpoints on the loopback interface, driven by one thread.
// Build one with `cc ofi_NAME.c -lfabric`. Each ends within seconds, if need be by SIGALRM.
#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGE (8 << 20)
#define CHECK(call)                                   \
  do {                                                \
    if ((call) < 0) exit(puts("failed: " #call) + 1); \
  } while (0)
// Repeats a submit while the library says "try again".
#define SUBMIT(call) \
  while ((call) == -FI_EAGAIN) progress(1)

struct side {
  struct fid_domain* domain;
  struct fid_av* av;
  struct fid_cq* cq;
  struct fid_ep* ep;
  int done, failed, last_error;
};

static struct side sides[3];
char source[LARGE], target[LARGE];

static inline struct side* open_side(int index, const char* provider) {
  struct side* side = &sides[index];
  struct fi_info *hints = fi_allocinfo(), *info;
  struct fid_fabric* fabric;
  alarm(10);
  hints->fabric_attr->prov_name = strdup(provider);
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_TAGGED | FI_RMA | FI_ATOMIC;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->tx_attr->op_flags = FI_INJECT_COMPLETE;
  const char* node = strcmp(provider, "shm") == 0 ? NULL : "127.0.0.1";
  CHECK(fi_getinfo(FI_VERSION(1, 17), node, NULL, node ? FI_SOURCE : 0, hints, &info));
  CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
  CHECK(fi_domain(fabric, info, &side->domain, NULL));
  CHECK(fi_av_open(side->domain, &(struct fi_av_attr){.count = 256}, &side->av, NULL));
  CHECK(fi_cq_open(side->domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED}, &side->cq,
                   NULL));
  CHECK(fi_endpoint(side->domain, info, &side->ep, NULL));
  CHECK(fi_ep_bind(side->ep, &side->av->fid, 0));
  CHECK(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(side->ep));
  return side;
}

static inline void close_side(struct side* side) {
  CHECK(fi_close(&side->ep->fid));
  side->ep = NULL;
}

static inline fi_addr_t insert(struct side* side, struct side* peer) {
  char name[256];
  size_t length = sizeof name;
  fi_addr_t address;
  CHECK(fi_getname(&peer->ep->fid, name, &length));
  CHECK(fi_av_insert(side->av, name, 1, &address, 0, NULL));
  return address;
}

static inline void poll_side(struct side* side) {
  struct fi_cq_tagged_entry entry;
  struct fi_cq_err_entry error[2] = {0};
  ssize_t result = fi_cq_read(side->cq, &entry, 1);
  if (result == 1) side->done++;
  if (result == -FI_EAVAIL && fi_cq_readerr(side->cq, error, 0) > 0) {
    side->failed++;
    side->last_error = abs(error->err);
  }
}

// Polls every open side for about this many milliseconds.
static inline void progress(int milliseconds) {
  for (int round = 0; round < milliseconds * 5; round++, usleep(100)) {
    for (int index = 0; index < 3; index++) {
      if (sides[index].ep != NULL) poll_side(&sides[index]);
    }
  }
}

// Closes what is open, so that no file stays in /dev/shm, and gives the exit status.
static inline int verdict(int faulty, const char* fault) {
  for (int index = 0; index < 3; index++) {
    if (sides[index].ep != NULL) close_side(&sides[index]);
  }
  puts(faulty ? fault : "no fault");
  return faulty;
}
