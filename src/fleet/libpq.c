#include "fleet/libpq.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define LIBRARY "libpq.so.5"

struct libpq libpq;
static struct error failure;

static void fail(void) {
    error_set(&failure, ERROR_CANNOT_START,
              "a fleet needs PostgreSQL's client library; install the package libpq5 (%s)",
              dlerror());
}

static void find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    if (!address) {
        fail();
    }
    memcpy(function, &address, sizeof address);
}

static void load(void) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fail();
        return;
    }
#define X(result, name, parameters) find(library, #name, (void *)&libpq.name);
    LIBPQ_FUNCTIONS(X)
#undef X
}

bool libpq_load(struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure.code) {
        *error = failure;
        return false;
    }
    return true;
}
