// Preloaded into compilers, to note the files that they seek in vain without stopping for the tracer.
//
// It can only spare stops. Whatever it does not note goes to the kernel, and is traced there.

#undef _FILE_OFFSET_BITS // or the headers would rename open to open64
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The file that the watcher made, shared by all processes of one compile.
struct list {
    uint64_t used;
    char paths[]; // each ends in a zero byte
};

static struct list *list;
static uint64_t capacity;

__attribute__((constructor)) static void map_list(void) {
    const char *path = getenv("QUARRY_MISSES");
    int file = path ? openat(AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) {
        return;
    }
    off_t size = lseek(file, 0, SEEK_END);
    if (size > (off_t)sizeof *list) {
        void *mapped = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        capacity = (uint64_t)size - sizeof *list;
        list = mapped == MAP_FAILED ? NULL : mapped;
    }
    close(file);
}

// Whether nothing is at `path`, not even a broken link. The tracer does not stop at readlink.
static bool is_missing(const char *path) {
    int before = errno;
    char byte;
    bool missing = readlink(path, &byte, 1) < 0 && errno == ENOENT;
    errno = before;
    return missing;
}

// Adds `path` to the list, if there is room.
static bool note(const char *path) {
    uint64_t size = strlen(path) + 1;
    uint64_t start = __atomic_fetch_add(&list->used, size, __ATOMIC_RELAXED);
    if (start + size > capacity) {
        return false;
    }
    memcpy(list->paths + start, path, size);
    return true;
}

int open(const char *path, int flags, ...) {
    bool only_reads = (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY;
    if (list && only_reads && is_missing(path) && path[0] == '/' && note(path)) {
        errno = ENOENT;
        return -1;
    }

    mode_t mode = 0;
    if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, mode_t);
        va_end(rest);
    }
    return openat(AT_FDCWD, path, flags, mode);
}

// On a 64-bit system it is the same function.
int open64(const char *path, int flags, ...) __attribute__((alias("open")));
