// Has rocSPARSE keep a matrix's description. With --gpu, also multiplies a sparse vector by a dense one.
#include <hip/hip_runtime.h>
#include <rocsparse/rocsparse.h>

struct Vectors {
  float sparse[2] = {2, 3};
  int places[2] = {0, 2};
  float dense[3] = {1, 10, 100};
};

int main(int argc, char**) {
  rocsparse_mat_descr matrix;
  if (rocsparse_create_mat_descr(&matrix) || rocsparse_set_mat_index_base(matrix, rocsparse_index_base_one)) return 1;
  if (rocsparse_get_mat_index_base(matrix) != rocsparse_index_base_one) return 1;
  if (argc == 1) return 0;

  float product = 0;
  Vectors* data = nullptr;
  rocsparse_handle handle;
  if (rocsparse_create_handle(&handle) || hipHostMalloc(&data, sizeof *data)) return 1;
  *data = {};
  return rocsparse_sdoti(handle, 2, data->sparse, data->places, data->dense, &product, rocsparse_index_base_zero) ||
         hipDeviceSynchronize() || product != 302;
}
