// Every rank writes its stripes of one file through MPI-IO, and checks those of the next rank.
#include <mpi.h>
#include <stdio.h>

// A stripe is no multiple of a page, so that ranks share pages.
enum { STRIPE = 1000, STRIPES = 200, COUNT = STRIPE * STRIPES };

static int numbers[COUNT];

static void view_stripes_of(MPI_File file, int rank, int ranks) {
  MPI_Datatype stripes;
  MPI_Type_vector(STRIPES, STRIPE, STRIPE * ranks, MPI_INT, &stripes);
  MPI_Type_commit(&stripes);
  MPI_File_set_view(file, (MPI_Offset)rank * STRIPE * sizeof(int), MPI_INT, stripes, "native", MPI_INFO_NULL);
  MPI_Type_free(&stripes);
}

int main(int argc, char** argv) {
  int rank, ranks, wrong = 0;
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, argc > 1 ? argv[1] : "stripes", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);

  // Collectively, and then each by itself over what the others have just read.
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < COUNT; ++i) numbers[i] = (rank * 2 + round) * COUNT + i;
    view_stripes_of(file, rank, ranks);
    (round == 0 ? MPI_File_write_all : MPI_File_write)(file, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);

    const int next = (rank + 1) % ranks;
    view_stripes_of(file, next, ranks);
    MPI_File_read(file, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; ++i) wrong += numbers[i] != (next * 2 + round) * COUNT + i;
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_File_close(&file);
  if (rank == 0 && wrong == 0) printf("%d ranks wrote one file, and each read what the next had written\n", ranks);
  if (rank == 0 && wrong > 0) printf("Some numbers came back wrong\n");
  MPI_Finalize();
  return wrong > 0;
}
