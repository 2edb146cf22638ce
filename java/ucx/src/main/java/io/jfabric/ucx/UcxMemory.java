package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_memory_close;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_memory_pack_key;

import io.jfabric.MemoryType;
import io.jfabric.spi.Registration;

/** Memory that UCX registered or allocated. Thread-safe; owns the native handle. */
record UcxMemory(long handle, long address, long length, MemoryType type) implements Registration {
  static long handleOf(Registration memory) {
    return ((UcxMemory) memory).handle;
  }

  byte[] packedKey() {
    return Library.bytes(
        "ucp_rkey_pack", (out, capacity) -> jf_ucx_memory_pack_key(handle, out, capacity));
  }

  @Override
  public String whyNoRma() {
    return GpuSupport.whyNoRma(type);
  }

  @Override
  public boolean allowsLists() {
    return GpuSupport.allowsLists(type);
  }

  @Override
  public void close() {
    jf_ucx_memory_close(handle);
  }
}
