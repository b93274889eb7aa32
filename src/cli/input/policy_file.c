#include "cli/input/policy_file.h"

#include "base/file.h"
#include "health/policy.h"

/* A larger file is taken for the wrong file. */
#define MAX_POLICY_BYTES (1 << 20)

bool policy_file_read(const struct args *args, struct buf *room, const char **text,
                      struct error *error) {
    const char *path = args_text(args, "policy");
    *text = NULL;
    if (!path) {
        return true;
    }
    if (!file_read_text(path, MAX_POLICY_BYTES, room, error)) {
        return false;
    }
    *text = buf_text(room);
    struct policy *policy = policy_from_text(*text, args_text(args, "profile"), error);
    if (!policy) {
        return error_context(error, "%s", path);
    }
    policy_free(policy);
    return true;
}
