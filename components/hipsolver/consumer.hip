// Has hipSOLVER make and free a solver's settings. With --gpu, also makes a handle.
#include <hipsolver/hipsolver.h>

int main(int argc, char**) {
  hipsolverSyevjInfo_t settings = nullptr;
  if (hipsolverCreateSyevjInfo(&settings) || !settings || hipsolverDestroySyevjInfo(settings)) return 1;
  hipsolverHandle_t handle;
  return argc > 1 && hipsolverCreate(&handle);
}
