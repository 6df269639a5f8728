// Rounds a float to 8 bits of precision, which calls a helper in the compiler's runtime.
int main(void) {
  volatile float wide = 1.51f;
  volatile __bf16 narrow = (__bf16)wide;
  return (float)narrow != 1.5078125f;
}
