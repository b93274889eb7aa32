#include "cli/commands/commands.h"
#include "cli/commands/new_store.h"
#include "cli/interrupt.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/print.h"
#include "store/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SQLITE_MAGIC "SQLite format 3"

/* It is written under another name and then renamed, so `path` never holds a partial backup. */
struct copy {
    const char *path;
    char partial_path[PATH_MAX];
    FILE *file;
    uint64_t size;
};

static bool fail_to_write(const struct copy *copy, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "cannot write %s: %s", copy->path, strerror(errno));
}

static bool begin_copy(struct copy *copy, struct error *error) {
    snprintf(copy->partial_path, sizeof copy->partial_path, "%s.partial-XXXXXX", copy->path);
    int descriptor = mkstemp(copy->partial_path);
    if (descriptor >= 0) {
        copy->file = fdopen(descriptor, "w+b");
    }
    if (!copy->file) {
        return fail_to_write(copy, error);
    }
    return true;
}

static bool write_piece(void *context, const void *bytes, size_t size, struct error *error) {
    struct copy *copy = context;
    copy->size += size;
    print_progress("Copying: %.1f MB", (double)copy->size / 1e6);
    if (fwrite(bytes, 1, size, copy->file) != size) {
        return fail_to_write(copy, error);
    }
    return true;
}

/* Makes the rename durable. Not every file system can, and the copy is whole either way. */
static void sync_folder(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    int descriptor = open(dirname(folder), O_RDONLY | O_DIRECTORY);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

/* An older daemon does not check its copy, and the way here or this disk may have harmed it. */
static bool check_copy(const struct copy *copy, struct error *error) {
    struct store_report report;
    new_store_watch(&report, "Checking the copy");
    bool ok = store_verify(copy->partial_path, &report, error);
    const struct store_problem *first = (const struct store_problem *)report.problems.data;
    if (!ok && error->code == ERROR_NEWER_SCHEMA) {
        ok = true; /* a newer daemon has checked it */
    } else if (ok && first) {
        ok = error_set(error, ERROR_CORRUPT, "the copy is damaged, and was not kept: %s",
                       first->what);
    }
    buf_free(&report.problems);
    return ok;
}

static bool finish_copy(struct copy *copy, struct error *error) {
    char magic[sizeof SQLITE_MAGIC] = "";
    if (fflush(copy->file) != 0 || fsync(fileno(copy->file)) != 0 ||
        pread(fileno(copy->file), magic, sizeof magic, 0) < 0) {
        return fail_to_write(copy, error);
    }
    if (memcmp(magic, SQLITE_MAGIC, sizeof magic) != 0) {
        return error_set(error, ERROR_UNREACHABLE, "the answer is not a database; check --url");
    }
    if (!check_copy(copy, error)) {
        return false;
    }
    if (rename(copy->partial_path, copy->path) != 0) {
        return fail_to_write(copy, error);
    }
    sync_folder(copy->path);
    return true;
}

static void report(const struct copy *copy, bool json) {
    if (json) {
        struct buf out = {0};
        json_begin_object(&out, NULL);
        json_put_string(&out, "path", copy->path);
        json_put_integer(&out, "size_bytes", (int64_t)copy->size);
        json_end_object(&out);
        print_json(&out);
    } else {
        print_line(STYLE_PLAIN, "Wrote %s (%.1f MB)", copy->path, (double)copy->size / 1e6);
    }
}

static int back_up(struct http *http, const struct args *args) {
    struct copy copy = {.path = args->operands[0]};
    struct error error;
    interrupt_defer();
    if (!new_store_check_path(copy.path, args_has(args, "force"), &error) ||
        !begin_copy(&copy, &error)) {
        return print_error(&error);
    }
    http_path(http, "/v1/backup");
    if (!http_download(http, write_piece, &copy, &error) || !finish_copy(&copy, &error)) {
        fclose(copy.file);
        unlink(copy.partial_path);
        return print_error(&error);
    }
    fclose(copy.file);
    report(&copy, args_has(args, "json"));
    return EXIT_DONE;
}

static const struct option backup_options[] = {
    {"force", OPTION_FLAG, .help = "replace FILE if it exists"},
    {0},
};

const struct command backup_command = {
    .name = "backup",
    .operands = {"FILE"},
    .summary = "copy the running daemon's store to a file",
    .description = "Writes a consistent copy of the store while the daemon goes on. FILE appears "
                   "only once it is whole and has been verified. To restore it, start simhealthd "
                   "--db on a copy of it.",
    .example = "simhealth backup /backups/simhealth.db --force",
    .options = {backup_options, endpoint_options},
    .query = back_up,
};
