#include "cli/commands/new_store.h"

#include "base/clock.h"
#include "cli/interrupt.h"
#include "cli/output/print.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t started_ns;

bool new_store_check_path(const char *path, bool force, struct error *error) {
    struct stat status;
    char log_path[PATH_MAX];
    snprintf(log_path, sizeof log_path, "%s-wal", path);
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        return error_set(error, ERROR_BAD_FILE, "%s exists and is not a plain file", path);
    }
    /* Even a log whose file is gone would be taken for the new file's own. */
    if (access(log_path, F_OK) == 0) {
        return error_set(error, ERROR_BAD_FILE, "%s is a database in use: %s exists", path,
                         log_path);
    }
    if (exists && !force) {
        return error_set(error, ERROR_BAD_FILE, "%s exists; --force replaces it", path);
    }
    return true;
}

static int show_progress(void *context) {
    const struct store_report *report = context;
    print_progress("%s: %" PRId64 " s so far", report->stage,
                   (clock_monotonic_ns() - started_ns) / NS_PER_S);
    return interrupt_pending();
}

void new_store_watch(struct store_report *report, const char *stage) {
    started_ns = clock_monotonic_ns();
    *report =
        (struct store_report){.should_stop = show_progress, .context = report, .stage = stage};
}
