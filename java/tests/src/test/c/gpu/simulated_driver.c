// A model of CUDA's driver with one GPU, on which a CUDA build of UCX runs without one. It follows
// the driver's documentation and is no evidence about the driver. It shows whether jfabric or UCX
// touches GPU memory with the CPU, or calls without a context: both fail here.
//
// An allocation is a range without access, whose bytes are in a file that copies go through.
// Copies are synchronous. ci/test-gpu adds the functions that UCX links and that are missing here.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kAlreadyRegistered = 712,
  kNotRegistered = 713,
};
enum { kHostMemory = 1, kDeviceMemory = 2, kMostRanges = 1024, kDeepestStack = 16 };

typedef struct {
  uint64_t address;
  size_t length;
  // Null for host memory that was registered.
  char* bytes;
  int file;
  uint64_t id;
} Range;

typedef struct {
  int process;
  int file;
  size_t length;
  char unused[48];
} IpcHandle;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Range ranges[kMostRanges];
static uint64_t last_id;
static _Atomic int primary_users;
static __thread int depth;

// A copy of the first range that overlaps, or one of length 0.
static Range find(uint64_t address, size_t length, bool remove) {
  Range found = {0};
  pthread_mutex_lock(&mutex);
  for (Range* range = ranges; range < ranges + kMostRanges && found.length == 0; range++) {
    if (address < range->address + range->length && range->address < address + length) {
      found = *range;
      if (remove) *range = (Range){0};
    }
  }
  pthread_mutex_unlock(&mutex);
  return found;
}

static int add(Range added) {
  pthread_mutex_lock(&mutex);
  Range* range = ranges;
  while (range < ranges + kMostRanges && range->length > 0) range++;
  added.id = ++last_id;
  if (range < ranges + kMostRanges) *range = added;
  pthread_mutex_unlock(&mutex);
  return range < ranges + kMostRanges ? 0 : kOutOfMemory;
}

static int in_context(void) { return depth > 0 ? 0 : kInvalidContext; }

static int map(int file, size_t length, uint64_t* address) {
  void* bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  void* hole = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED || hole == MAP_FAILED) return kOutOfMemory;
  *address = (uintptr_t)hole;
  return add((Range){*address, length, bytes, file, 0});
}

// Null if the range runs past the end of an allocation.
static char* bytes_at(uint64_t address, size_t length) {
  Range range = find(address, 1, false);
  if (range.bytes == NULL) return (char*)address;
  uint64_t offset = address - range.address;
  return length <= range.length - offset ? range.bytes + offset : NULL;
}

// The device.

int cuInit(unsigned flags) { return 0; }

int cuGetErrorName(int error, const char** name) {
  *name = error == kInvalidDevice    ? "CUDA_ERROR_INVALID_DEVICE"
          : error == kInvalidContext ? "CUDA_ERROR_INVALID_CONTEXT"
                                     : "an error of the simulated driver";
  return 0;
}

int cuGetErrorString(int error, const char** text) { return cuGetErrorName(error, text); }

int cuDeviceGetCount(int* count) { return *count = 1, 0; }

int cuDeviceGet(int* device, int number) { return *device = 0, number == 0 ? 0 : kInvalidDevice; }

int cuDeviceGetAttribute(int* value, int attribute, int device) { return *value = 0, 0; }

int cuDeviceGetName(char* name, int size, int device) { return snprintf(name, size, "model"), 0; }

int cuDeviceGetUuid(char* uuid, int device) { return memset(uuid, 1, 16), 0; }

int cuDeviceGetUuid_v2(char* uuid, int device) { return cuDeviceGetUuid(uuid, device); }

int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = (size_t)16 << 30, 0; }

// Its one context.

int cuDevicePrimaryCtxRetain(void** context, int device) {
  primary_users++;
  return *context = ranges, 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) { return primary_users-- > 0 ? 0 : kInvalidContext; }

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return *flags = 0, *active = primary_users > 0, 0;
}

int cuCtxGetCurrent(void** context) { return *context = depth > 0 ? ranges : NULL, 0; }

int cuCtxPushCurrent_v2(void* context) {
  return context == ranges && depth < kDeepestStack ? (depth++, 0) : kInvalidContext;
}

int cuCtxPopCurrent_v2(void** context) {
  if (context != NULL) cuCtxGetCurrent(context);
  return depth > 0 ? (depth--, 0) : kInvalidContext;
}

int cuCtxGetDevice(int* device) { return *device = 0, in_context(); }

int cuCtxGetId(void* context, uint64_t* id) { return *id = 1, context ? 0 : in_context(); }

int cuCtxGetApiVersion(void* context, unsigned* version) {
  return *version = 3020, context ? 0 : in_context();
}

int cuCtxSynchronize(void) { return in_context(); }

// Memory.

int cuMemAlloc_v2(uint64_t* address, size_t length) {
  if (depth == 0) return kInvalidContext;
  int file = memfd_create("gpu", MFD_CLOEXEC);
  return ftruncate(file, length) == 0 ? map(file, length, address) : kOutOfMemory;
}

int cuMemFree_v2(uint64_t address) {
  Range range = find(address, 1, true);
  if (range.bytes == NULL) return kInvalidValue;
  munmap(range.bytes, range.length);
  munmap((void*)range.address, range.length);
  return close(range.file);
}

int cuMemGetAddressRange_v2(uint64_t* base, size_t* length, uint64_t address) {
  Range range = find(address, 1, false);
  if (base != NULL) *base = range.address;
  if (length != NULL) *length = range.length;
  return range.bytes == NULL ? kInvalidValue : in_context();
}

int cuMemHostRegister_v2(void* address, size_t length, unsigned flags) {
  if (depth == 0) return kInvalidContext;
  if (find((uintptr_t)address, length, false).length > 0) return kAlreadyRegistered;
  return add((Range){(uintptr_t)address, length, NULL, -1, 0});
}

int cuMemHostUnregister(void* address) {
  return find((uintptr_t)address, 1, true).length > 0 ? 0 : kNotRegistered;
}

int cuPointerGetAttributes(unsigned count, const int* attributes, void** values, uint64_t address) {
  Range range = find(address, 1, false);
  int type = range.bytes != NULL ? kDeviceMemory : range.length > 0 ? kHostMemory : 0;
  for (unsigned i = 0; i < count; i++) {
    switch (attributes[i]) {
      case 1:  // The context.
        *(void**)values[i] = type != 0 ? ranges : NULL;
        break;
      case 2:  // The memory type.
        *(int*)values[i] = type;
        break;
      case 7:  // The buffer's id.
        *(uint64_t*)values[i] = range.id;
        break;
      case 10:  // Whether it has an IPC handle.
        *(int*)values[i] = type == kDeviceMemory;
        break;
      case 14:  // Other kinds of handle, and its pool.
      case 17:
        *(uint64_t*)values[i] = 0;
        break;
      default:
        *(int*)values[i] = 0;
    }
  }
  return 0;
}

int cuPointerGetAttribute(void* value, int attribute, uint64_t address) {
  bool known = find(address, 1, false).length > 0;
  return known ? cuPointerGetAttributes(1, &attribute, &value, address) : kInvalidValue;
}

int cuPointerSetAttribute(const void* value, int attribute, uint64_t address) { return 0; }

int cuIpcGetMemHandle(IpcHandle* handle, uint64_t address) {
  Range range = find(address, 1, false);
  *handle = (IpcHandle){getpid(), range.file, range.length, {0}};
  return range.bytes == NULL ? kInvalidValue : in_context();
}

int cuIpcOpenMemHandle_v2(uint64_t* address, IpcHandle handle, unsigned flags) {
  if (depth == 0 || handle.process == getpid()) return kInvalidContext;
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.process, handle.file);
  int file = open(path, O_RDWR | O_CLOEXEC);
  return file < 0 ? kInvalidValue : map(file, handle.length, address);
}

int cuIpcCloseMemHandle(uint64_t address) { return cuMemFree_v2(address); }

// Copies, and the streams and events that order them.

int cuMemcpy(uint64_t to, uint64_t from, size_t length) {
  char* target = bytes_at(to, length);
  char* source = bytes_at(from, length);
  if (depth == 0) return kInvalidContext;
  return target == NULL || source == NULL ? kInvalidValue : (memmove(target, source, length), 0);
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t length, void* stream) {
  return cuMemcpy(to, from, length);
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t length, void* stream) {
  return cuMemcpy(to, from, length);
}

int cuStreamCreate(void** stream, unsigned flags) { return *stream = ranges, in_context(); }

int cuStreamSynchronize(void* stream) { return 0; }

int cuStreamAddCallback(void* stream, void (*call)(void*, int, void*), void* data, unsigned flags) {
  return call(stream, 0, data), 0;
}

int cuStreamDestroy_v2(void* stream) { return 0; }

int cuEventCreate(void** event, unsigned flags) { return *event = ranges, in_context(); }

int cuEventRecord(void* event, void* stream) { return 0; }

int cuEventQuery(void* event) { return 0; }

int cuEventDestroy_v2(void* event) { return 0; }

// NVML, which knows nothing.

const char* nvmlErrorString(int error) { return "not simulated"; }

int nvmlInit_v2(void) { return 0; }

int nvmlShutdown(void) { return 0; }
