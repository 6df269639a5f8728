"""Blurs the numbers on the command line, on the GPU."""

import ctypes
import os
import sys


def check(status: int) -> None:
    if status != 0:
        sys.exit(f"HIP failed with error {status}")


def main() -> None:
    # The SDK's env.sh sets this variable. HIP's functions come with the library.
    library = ctypes.CDLL(os.environ["BLUR_LIBRARY"])
    name = ctypes.create_string_buffer(256)
    check(library.hipDeviceGetName(name, len(name), 0))

    values = [float(word) for word in sys.argv[1:]]
    floats = ctypes.c_float * len(values)
    result = floats()
    check(library.blur(floats(*values), result, len(values)))
    print(f"{name.value.decode()}:", *result)


if __name__ == "__main__":
    main()
