/*
 * Preloaded into the daemon, this fails one allocation, in whatever thread or library. The file
 * $FAIL_ALLOCATION holds a 64-bit countdown that the test may set at any time.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");

static _Atomic int64_t *countdown;

__attribute__((constructor)) static void map_countdown(void) {
    const char *path = getenv("FAIL_ALLOCATION");
    int fd = path ? open(path, O_RDWR) : -1;
    void *mapped = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        abort();
    }
    close(fd);
    countdown = mapped;
}

static bool must_fail(void) {
    if (countdown && atomic_fetch_sub(countdown, 1) == 1) {
        errno = ENOMEM;
        return true;
    }
    return false;
}

EXPORTED void *malloc(size_t size) {
    return must_fail() ? NULL : glibc_malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
    return must_fail() ? NULL : glibc_calloc(nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size) {
    return must_fail() ? NULL : glibc_realloc(ptr, size);
}
