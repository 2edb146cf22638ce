#include "thread_state.h"

#include "jfabric/first_copy.h"

namespace jfabric::ucx {
namespace {

ThreadState& own_state() {
  thread_local ThreadState state;
  return state;
}

}  // namespace

ThreadState& (*const thread_state)() = in_first_copy(own_state);

}  // namespace jfabric::ucx
