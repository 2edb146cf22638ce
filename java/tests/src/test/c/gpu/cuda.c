// The native side of the GPU tests' Cuda class.
#include <jni.h>

#include "driver.h"

#define UNUSED __attribute__((unused))
#define NATIVE(result, name, ...)                                                                \
  JNIEXPORT result Java_io_jfabric_tests_gpu_Cuda_##name(UNUSED JNIEnv* env, UNUSED jclass type, \
                                                         ##__VA_ARGS__)

static void check(JNIEnv* env, int error) {
  if (error == 0) return;
  const char* name = "an unknown CUDA error";
  cuGetErrorName(error, &name);
  (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"), name);
}

static int bind(void) {
  void* context;
  int error = cuInit(0);
  if (error == 0) error = cuDevicePrimaryCtxRetain(&context, 0);
  return error == 0 ? cuCtxPushCurrent_v2(context) : error;
}

static void unbind(void) {
  void* context;
  while (cuCtxGetCurrent(&context) == 0 && context != NULL) cuCtxPopCurrent_v2(&context);
}

NATIVE(jboolean, hasContext) {
  unsigned flags;
  int active = 0;
  int error = cuInit(0);
  check(env, error == 0 ? cuDevicePrimaryCtxGetState(0, &flags, &active) : error);
  return active != 0;
}

NATIVE(void, bind) { check(env, bind()); }

NATIVE(void, unbind) { unbind(); }

NATIVE(jlong, malloc, jint length) {
  uint64_t address = 0;
  int error = bind();
  if (error == 0) error = cuMemAlloc_v2(&address, length);
  unbind();
  check(env, error);
  return address;
}

NATIVE(void, free, jlong address) {
  int error = bind();
  if (error == 0) error = cuMemFree_v2(address);
  unbind();
  check(env, error);
}

NATIVE(void, copy, jlong address, jbyteArray array, jboolean to_gpu) {
  jsize length = (*env)->GetArrayLength(env, array);
  jbyte* bytes = (*env)->GetByteArrayElements(env, array, NULL);
  uint64_t host = (uintptr_t)bytes;
  int error = bind();
  if (error == 0)
    error = to_gpu ? cuMemcpy(address, host, length) : cuMemcpy(host, address, length);
  // A copy from pageable memory may return before its bytes are on the GPU.
  if (error == 0) error = cuCtxSynchronize();
  unbind();
  (*env)->ReleaseByteArrayElements(env, array, bytes, to_gpu ? JNI_ABORT : 0);
  check(env, error);
}
