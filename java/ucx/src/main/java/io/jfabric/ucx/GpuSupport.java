package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_cuda_error_name;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_cuda_holds;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_cuda_open;

import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.spi.Gpu;
import io.jfabric.spi.Settings;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What a domain needs for the option {@code gpu}. Immutable; owns nothing. */
final class GpuSupport {
  /** The native CUDA context, or 0. */
  final long cuda;

  /** What to append to {@code UCX_TLS}. */
  final String transports;

  private final @Nullable Gpu gpu;

  GpuSupport(Settings settings) {
    gpu = Gpu.of(settings);
    cuda = gpu != null && gpu.type() == MemoryType.CUDA ? openCuda(gpu) : 0;
    transports = gpu == null ? "" : transports(gpu, settings.get(Option.GPU_IPC));
  }

  /** Why the option cannot be met; empty if it can. */
  static String obstacle(Settings settings) {
    try {
      var unused = new GpuSupport(settings);
      return "";
    } catch (UnavailableException missing) {
      return String.valueOf(missing.getMessage());
    }
  }

  /**
   * What two sides must have in common. The new protocols find no way to receive a large message
   * from a kind of memory that their own side cannot copy, unless a NIC reads it.
   */
  String tuning(Kind kind) {
    return gpu == null || kind == Kind.RDMA || !hasNewProtocols()
        ? ""
        : " gpu=" + gpu.type().name().toLowerCase(Locale.ROOT);
  }

  /**
   * The old protocols give the parts of a long list to the transport as if they were the host's.
   */
  static boolean allowsLists(MemoryType type) {
    return type == MemoryType.HOST || hasNewProtocols();
  }

  /** Why UCX cannot put and get with such memory; empty if it can. */
  static String whyNoRma(MemoryType type) {
    // The old protocols copy with the CPU on both sides, whatever the type (rma_basic.c, rma_sw.c).
    return type == MemoryType.HOST || hasNewProtocols()
        ? ""
        : "UCX %s cannot put or get with %s memory. Send messages, or use UCX 1.21 or later."
            .formatted(Library.versionText(), type);
  }

  /** UCX takes any address, and aborts when it cannot copy a message there. */
  void check(long address, long length) {
    if (cuda != 0
        && !(jf_ucx_cuda_holds(cuda, address) && jf_ucx_cuda_holds(cuda, address + length - 1))) {
      throw new IllegalArgumentException(
          ("The %s bytes at 0x%x are not memory of %s. Check the address and the length, or open a"
                  + " fabric whose option gpu names their GPU.")
              .formatted(length, address, gpu));
    }
  }

  private static boolean hasNewProtocols() {
    return Library.version() >= Library.version(1, 21);
  }

  private static long openCuda(Gpu gpu) {
    long context = jf_ucx_cuda_open(gpu.number());
    if (context > 0) {
      return context;
    }
    int code = Library.code(context);
    String why =
        context == 0
            ? "NVIDIA's driver library libcuda.so.1 does not load"
            : "CUDA says "
                + Library.text(
                    "cuGetErrorName", (out, size) -> jf_ucx_cuda_error_name(code, out, size));
    throw new UnavailableException(
        ("Cannot use the GPU %s: %s. Check `nvidia-smi -L` and CUDA_VISIBLE_DEVICES, or set the"
                + " option gpu to off.")
            .formatted(gpu, why));
  }

  private static String transports(Gpu gpu, boolean ipc) {
    String copy = gpu.type() == MemoryType.CUDA ? "cuda" : "rocm";
    String copies = ifPresent(copy + "_cpy", copy + "_copy");
    if (copies.isEmpty()) {
      throw new UnavailableException(
          ("Cannot use the GPU %s: UCX %s has no transport %s_copy. Use a build with %s whose"
                  + " `ucx_info -d` lists that, or set the option gpu to off.")
              .formatted(gpu, Library.versionText(), copy, gpu.type()));
    }
    // rocm_ipc handles no failed peers, so UCX would never choose it.
    return gpu.type() != MemoryType.CUDA
        ? copies
        : copies
            + ifPresent("gdr_copy", "gdr_copy")
            + (ipc ? ifPresent("cuda_ipc", "cuda_ipc") : "");
  }

  private static String ifPresent(String component, String transport) {
    return Devices.of(component, transport).isEmpty() ? "" : "," + transport;
  }
}
