#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Writes the mean of each value and its two neighbours to `out`. Both arrays are in host memory, and
// the values at the ends count twice. Returns HIP's error code, which is 0 for success.
int blur(const float* in, float* out, int count);

#ifdef __cplusplus
}
#endif
