#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "rocm_getpath.h"
#include "rocm_version.h"

VerErrors getROCmVersion(unsigned int* major, unsigned int* minor, unsigned int* patch) {
  if (!major || !minor || !patch) return VerIncorrecPararmeters;
  *major = ROCM_VERSION_MAJOR;
  *minor = ROCM_VERSION_MINOR;
  *patch = ROCM_VERSION_PATCH;
  return VerSuccess;
}

PathErrors_t getROCmInstallPath(char** path, unsigned int* length) {
  static const char in_this_library = 0;
  if (!path || !length) return PathIncorrecPararmeters;

  char library[PATH_MAX];
  const char* root = getenv("ROCM_PATH");
  if (!root || !*root) {
    Dl_info own;
    if (!dladdr(&in_this_library, &own) || !realpath(own.dli_fname, library)) return PathFailedToGetBase;
    root = dirname(dirname(library));
  }

  int written = asprintf(path, "%s/", root);
  if (written < 0) return PathLinuxRuntimeErrors;
  *length = (unsigned int)written;
  return PathSuccess;
}
