// The native half of io.jfabric.benchmarks.instructions.Stepper. It steps the calling thread with
// the processor's trap flag, and asks the JVM which Java code an address belongs to.
#define _GNU_SOURCE
#include <jvmti.h>
#include <jvmticmlr.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#ifndef __x86_64__
#error "Instructions can be counted only on x86-64."
#endif

#define NATIVE(type, name) \
  JNIEXPORT type JNICALL Java_io_jfabric_benchmarks_instructions_Stepper_##name

enum { kTrapFlag = 0x100, kMostWords = 1 << 24 };

// For each step, the instruction's address and the stack pointer.
static jlong words[kMostWords];
static volatile jsize word_count;
static volatile sig_atomic_t stepping;

static void on_trap(int signal, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  if (!stepping || word_count == kMostWords) {
    registers[REG_EFL] &= ~kTrapFlag;
    return;
  }
  registers[REG_EFL] |= kTrapFlag;
  // A string instruction traps once for each repetition.
  if (word_count > 0 && words[word_count - 2] == registers[REG_RIP]) return;
  words[word_count++] = registers[REG_RIP];
  words[word_count++] = registers[REG_RSP];
}

NATIVE(void, start)(JNIEnv* env, jclass type) {
  struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  word_count = 0;
  stepping = 1;
  __asm__ volatile("int3");
}

NATIVE(jlongArray, stop)(JNIEnv* env, jclass type) {
  stepping = 0;
  if (word_count == kMostWords) return NULL;
  jlongArray steps = (*env)->NewLongArray(env, word_count);
  if (steps != NULL) (*env)->SetLongArrayRegion(env, steps, 0, word_count, words);
  return steps;
}

// What the running call of describe() is asked, and its answers. JVMTI's strings are not freed.
static jsize address_count;
static jlong* addresses;
static char** descriptions;

static int is_within(jlong address, const void* start, jint size) {
  return address >= (jlong)start && address < (jlong)start + size;
}

static void print_frame(jvmtiEnv* jvmti, FILE* out, jmethodID method, jint bytecode) {
  jclass holder;
  char *type = "?", *name = "?";
  if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &holder) == JVMTI_ERROR_NONE) {
    (*jvmti)->GetClassSignature(jvmti, holder, &type, NULL);
    (*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL);
  }
  jint count = 0, line = 0;
  jvmtiLineNumberEntry* lines;
  if ((*jvmti)->GetLineNumberTable(jvmti, method, &count, &lines) != JVMTI_ERROR_NONE) count = 0;
  for (jint i = 0; i < count && lines[i].start_location <= bytecode; i++) {
    line = lines[i].line_number;
  }
  fprintf(out, "\t%s%s:%d", type, name, line);
}

// A record holds for the instructions before its address.
static const PCStackInfo* frames_at(const jvmtiCompiledMethodLoadInlineRecord* inlined, jlong pc) {
  if (inlined == NULL || inlined->header.kind != JVMTI_CMLR_INLINE_INFO) return NULL;
  for (jint i = 0; i < inlined->numpcs; i++) {
    if ((jlong)inlined->pcinfo[i].pc > pc) return &inlined->pcinfo[i];
  }
  return NULL;
}

static void JNICALL on_method(jvmtiEnv* jvmti, jmethodID method, jint size, const void* start,
                              jint map_length, const jvmtiAddrLocationMap* map,
                              const void* inlined) {
  for (jsize i = 0; i < address_count; i++) {
    if (descriptions[i] != NULL || !is_within(addresses[i], start, size)) continue;
    jboolean is_native = JNI_FALSE;
    (*jvmti)->IsMethodNative(jvmti, method, &is_native);
    size_t length;
    FILE* out = open_memstream(&descriptions[i], &length);
    fputs(is_native ? "native" : "compiled", out);
    const PCStackInfo* frames = frames_at(inlined, addresses[i]);
    if (frames == NULL) print_frame(jvmti, out, method, -1);
    for (jint depth = frames == NULL ? 0 : frames->numstackframes; depth-- > 0;) {
      print_frame(jvmti, out, frames->methods[depth], frames->bcis[depth]);
    }
    fclose(out);
  }
}

static void JNICALL on_generated(jvmtiEnv* jvmti, const char* name, const void* start, jint size) {
  for (jsize i = 0; i < address_count; i++) {
    if (descriptions[i] != NULL || !is_within(addresses[i], start, size)) continue;
    if (asprintf(&descriptions[i], "generated\t%s", name) < 0) abort();
  }
}

static int replay(jvmtiEnv* jvmti, jvmtiEvent event) {
  return (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL) ||
         (*jvmti)->GenerateEvents(jvmti, event) ||
         (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, event, NULL);
}

NATIVE(jboolean, describe)(JNIEnv* env, jclass type, jlongArray asked, jobjectArray answers) {
  JavaVM* vm;
  jvmtiEnv* jvmti;
  jvmtiCapabilities needed = {.can_generate_compiled_method_load_events = 1,
                              .can_get_line_numbers = 1};
  jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = on_method,
                                   .DynamicCodeGenerated = on_generated};
  if ((*env)->GetJavaVM(env, &vm) || (*vm)->GetEnv(vm, (void**)&jvmti, JVMTI_VERSION_1_2)) {
    return JNI_FALSE;
  }
  address_count = (*env)->GetArrayLength(env, asked);
  addresses = (*env)->GetLongArrayElements(env, asked, NULL);
  descriptions = calloc(address_count, sizeof *descriptions);
  int failed = (*jvmti)->AddCapabilities(jvmti, &needed) ||
               (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
               replay(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD) ||
               replay(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  (*jvmti)->DisposeEnvironment(jvmti);
  for (jsize i = 0; i < address_count; i++) {
    if (descriptions[i] == NULL) continue;
    jstring answer = (*env)->NewStringUTF(env, descriptions[i]);
    (*env)->SetObjectArrayElement(env, answers, i, answer);
    (*env)->DeleteLocalRef(env, answer);
    free(descriptions[i]);
  }
  free(descriptions);
  (*env)->ReleaseLongArrayElements(env, asked, addresses, JNI_ABORT);
  return !failed;
}
