/*
 * Preloaded into the daemon, this moves the wall clock. The file $SHIFT_CLOCK holds two 64-bit
 * numbers of seconds that the test may set at any time: a jump, and how long the machine has slept.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Atomic int64_t *shift_s;

__attribute__((constructor)) static void map_shift(void) {
    const char *path = getenv("SHIFT_CLOCK");
    int fd = path ? open(path, O_RDONLY) : -1;
    void *mapped = mmap(NULL, 2 * sizeof *shift_s, PROT_READ, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        abort();
    }
    close(fd);
    shift_s = mapped;
}

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (shift_s && clock_id == CLOCK_REALTIME) {
        tp->tv_sec += shift_s[0] + shift_s[1];
    }
    if (shift_s && clock_id == CLOCK_BOOTTIME) {
        tp->tv_sec += shift_s[1];
    }
    return result;
}
