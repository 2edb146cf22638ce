// The loop of `jfabric perf bcast` and the other collectives, over MPI: mpi_twin TEST SIZE
// It times a round for each count on standard input, and naps in between.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum {
  kBcast,
  kReduce,
  kGather,
  kScatter,
  kAllreduce,
  kReduceScatter,
  kAllgather,
  kAllToAll
} test;
static const char* const kNames[] = {"bcast",     "reduce",         "gather",    "scatter",
                                     "allreduce", "reduce-scatter", "allgather", "all-to-all"};
static int rank, ranks, size;
static char *source, *result;

// The slowest rank's seconds.
static double round_of(long count) {
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = -MPI_Wtime();
  for (long call = 0; call < count; call++) {
    if (test == kBcast) {
      MPI_Bcast(source, size, MPI_BYTE, call % ranks, MPI_COMM_WORLD);
    } else if (test == kAllreduce) {
      MPI_Allreduce(MPI_IN_PLACE, source, size / sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    } else if (test == kReduce) {
      MPI_Reduce(source, result, size / sizeof(float), MPI_FLOAT, MPI_SUM, call % ranks,
                 MPI_COMM_WORLD);
    } else if (test == kReduceScatter) {
      MPI_Reduce_scatter_block(source, result, size / sizeof(float), MPI_FLOAT, MPI_SUM,
                               MPI_COMM_WORLD);
    } else if (test == kAllgather) {
      MPI_Allgather(source, size, MPI_BYTE, result, size, MPI_BYTE, MPI_COMM_WORLD);
    } else if (test == kGather) {
      MPI_Gather(source, size, MPI_BYTE, result, size, MPI_BYTE, call % ranks, MPI_COMM_WORLD);
    } else if (test == kScatter) {
      MPI_Scatter(source, size, MPI_BYTE, result, size, MPI_BYTE, call % ranks, MPI_COMM_WORLD);
    } else {
      MPI_Alltoall(source, size, MPI_BYTE, result, size, MPI_BYTE, MPI_COMM_WORLD);
    }
  }
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// 0 at the end of the input. The tests up to kScatter take whole turns of the root.
static long next_count(void) {
  long count = 0;
  if (rank == 0 && scanf("%ld", &count) != 1) count = 0;
  MPI_Request told;
  MPI_Ibcast(&count, 1, MPI_LONG, 0, MPI_COMM_WORLD, &told);
  for (int done = 0; MPI_Test(&told, &done, MPI_STATUS_IGNORE), !done;) usleep(5000);
  return test <= kScatter ? (count + ranks - 1) / ranks * ranks : count;
}

static char* zeros(size_t bytes) {
  char* memory = aligned_alloc(4096, (bytes + 4095) / 4096 * 4096);
  if (memory == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
  return memset(memory, 0, bytes);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  while (strcmp(argv[1], kNames[test]) != 0) {
    if (test++ == kAllToAll) MPI_Abort(MPI_COMM_WORLD, 2);
  }
  size = atoi(argv[2]);
  int scatters = test == kScatter || test == kReduceScatter || test == kAllToAll;
  int gathers = test == kGather || test == kAllgather || test == kAllToAll;
  source = zeros((size_t)size * (scatters ? ranks : 1));
  result =
      test == kBcast || test == kAllreduce ? NULL : zeros((size_t)size * (gathers ? ranks : 1));

  long count = next_count();
  round_of(count / 4 + ranks);
  for (; count > 0; count = next_count()) {
    double seconds = round_of(count);
    if (rank == 0) printf("nanos %.3f\n", seconds * 1e9 / count);
    fflush(stdout);
  }
  free(source);
  free(result);
  return MPI_Finalize();
}
