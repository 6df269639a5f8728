/* The folder of this SDK. The names and numbers are those of AMD's rocm-core, misspellings included. */
#ifndef QUARRY_ROCM_GETPATH_H
#define QUARRY_ROCM_GETPATH_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  PathErrorMAX = -999,
  PathLinuxRuntimeErrors,
  PathFailedToGetBase,
  PathValuesTooLong,
  PathValuesNotDefined,
  PathIncorrecPararmeters,
  PathSuccess = 0
} PathErrors_t;

/* Gives ROCM_PATH if that is set, and else the SDK that this library is in, with a slash at the end.
   The caller frees the path. */
PathErrors_t getROCmInstallPath(char** path, unsigned int* length);

#ifdef __cplusplus
}
#endif
#endif
