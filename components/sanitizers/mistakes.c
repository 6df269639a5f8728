// Overflows an integer and reads past a buffer, unless it is given an argument.
#include <limits.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argv[1]) return 0;

  int* one = malloc(sizeof *one);
  *one = INT_MAX;
  *one += argc;
  return one[argc];
}
