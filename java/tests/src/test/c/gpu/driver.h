// The calls of CUDA's driver that the tests make, declared here so that they need no toolkit.
#pragma once

#include <stddef.h>
#include <stdint.h>

int cuInit(unsigned flags);
int cuGetErrorName(int error, const char** name);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active);
int cuCtxGetCurrent(void** context);
int cuCtxPushCurrent_v2(void* context);
int cuCtxPopCurrent_v2(void** context);
int cuCtxSynchronize(void);
int cuMemAlloc_v2(uint64_t* address, size_t length);
int cuMemFree_v2(uint64_t address);
int cuMemcpy(uint64_t to, uint64_t from, size_t length);
