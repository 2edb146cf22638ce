// Plays the cases of UnderMpirun over MPI: mpi_reference FOLDER
// Each rank reads FOLDER/in-RANK, and writes each result after its size to FOLDER/out-RANK. A case
// is its call, type, reduction and root, the elements of each rank's block as this rank sends it
// and as it receives it, the size of its input, and the input. All numbers are ints.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kBroadcast, kAllreduce, kReduce, kReduceScatter, kAllgather, kGather, kScatter, kAllToAll };
enum { kMostRanks = 64 };

static void require(int holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 1);
}

static FILE* open_file(const char* folder, const char* name, int rank, const char* mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-%d", folder, name, rank);
  FILE* file = fopen(path, mode);
  require(file != NULL);
  return file;
}

// Reads the counts of the blocks, and returns their sum.
static int read_blocks(FILE* file, int ranks, int* counts, int* starts) {
  require(fread(counts, sizeof *counts, ranks, file) == (size_t)ranks);
  int sum = 0;
  for (int rank = 0; rank < ranks; sum += counts[rank++]) starts[rank] = sum;
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;
  int me, ranks;
  MPI_Comm_rank(world, &me);
  MPI_Comm_size(world, &ranks);
  require(argc == 2 && ranks <= kMostRanks);
  FILE* cases = open_file(argv[1], "in", me, "r");
  FILE* results = open_file(argv[1], "out", me, "w");
  for (int head[4]; fread(head, sizeof head, 1, cases) == 1;) {
    MPI_Datatype type = (MPI_Datatype[]){MPI_INT32_T, MPI_INT64_T, MPI_FLOAT, MPI_DOUBLE}[head[1]];
    MPI_Op op = (MPI_Op[]){MPI_SUM, MPI_MIN, MPI_MAX}[head[2]];
    int root = head[3], width, size;
    MPI_Type_size(type, &width);
    int sent[kMostRanks], sent_at[kMostRanks], got[kMostRanks], got_at[kMostRanks];
    read_blocks(cases, ranks, sent, sent_at);
    int count = read_blocks(cases, ranks, got, got_at);
    require(fread(&size, sizeof size, 1, cases) == 1);
    char* in = malloc(size + 1);
    char* out = malloc((size_t)count * width + 1);
    require(in != NULL && out != NULL && fread(in, 1, size, cases) == (size_t)size);
    switch (head[0]) {
      case kBroadcast:
        MPI_Bcast(memcpy(out, in, size), count = got[0], type, root, world);
        break;
      case kAllreduce:
        MPI_Allreduce(in, out, count = got[0], type, op, world);
        break;
      case kReduce:
        MPI_Reduce(in, out, count = got[0], type, op, root, world);
        break;
      case kReduceScatter:
        MPI_Reduce_scatter(in, out, sent, type, op, world);
        count = sent[me];
        break;
      case kAllgather:
        MPI_Allgatherv(in, got[me], type, out, got, got_at, type, world);
        break;
      case kGather:
        MPI_Gatherv(in, got[me], type, out, got, got_at, type, root, world);
        break;
      case kScatter:
        MPI_Scatterv(in, sent, sent_at, type, out, count = sent[me], type, root, world);
        break;
      default:
        MPI_Alltoallv(in, sent, sent_at, type, out, got, got_at, type, world);
    }
    size = me != root && (head[0] == kReduce || head[0] == kGather) ? 0 : count * width;
    require(fwrite(&size, sizeof size, 1, results) == 1);
    require(fwrite(out, 1, size, results) == (size_t)size);
    free(in);
    free(out);
  }
  require(fclose(results) == 0);
  return MPI_Finalize();
}
