#include "engines/described/engine.h"

#include <assert.h>
#include <setjmp.h>
#include <stddef.h>

struct guard {
    jmp_buf escape;
    struct error *error;
    struct guard *outer;
};

/* MuJoCo's error handler is given no context, so the way out has to be found through the thread. */
static _Thread_local struct guard *innermost;

bool engine_guard(void (*work)(void *context), void *context, struct error *error) {
    struct guard guard;
    guard.error = error;
    guard.outer = innermost;
    if (setjmp(guard.escape)) {
        return false;
    }
    innermost = &guard;
    work(context);
    assert(innermost == &guard);
    innermost = guard.outer;
    return true;
}

static void escape(enum error_code code, const char *message) {
    struct guard *guard = innermost;
    if (!guard) {
        return;
    }
    innermost = guard->outer;
    error_set(guard->error, code, "%s", message);
    longjmp(guard->escape, 1);
}

void engine_fail(const char *message) {
    escape(ERROR_ENGINE_ERROR, message);
}

void engine_interrupt(void) {
    escape(ERROR_INTERRUPTED, "the step was interrupted");
}
