#include "daemon/early_stop.h"

#include "daemon/log.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Any signal that is otherwise ignored would do. */
#define END_WATCH SIGURG

static sigset_t awaited;
static pthread_t watcher;
static bool watching;

/* A handler could not safely log, and a container's process 1 ignores signals with no handler. */
static void *watch(void *unused) {
    int number = 0;
    sigwait(&awaited, &number);
    if (number == END_WATCH) {
        return unused;
    }
    log_line(LOG_INFO, "stopped while starting signal=%s", number == SIGINT ? "SIGINT" : "SIGTERM");
    _exit(EXIT_SUCCESS);
}

void early_stop_begin(void) {
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, END_WATCH);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    watching = pthread_create(&watcher, NULL, watch, NULL) == 0;
}

void early_stop_end(void) {
    if (watching) {
        pthread_kill(watcher, END_WATCH);
        pthread_join(watcher, NULL);
    }
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
}
