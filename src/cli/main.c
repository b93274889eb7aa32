/*
 * simhealth. It never links MuJoCo, so that history can be read on any machine: for a command that
 * needs the engine, it becomes the helper program simhealth-model.
 */
#include "cli/args/dispatch.h"
#include "cli/output/print.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define HELPER "simhealth-model"

/* Paths are relative to this program's real file, so links to it and moved prefixes work. */
static bool find_file(const char *relative, char path[PATH_MAX]) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || !strrchr(self, '/')) {
        snprintf(path, PATH_MAX, "%s", relative);
        return false;
    }
    *strrchr(self, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/%s", self, relative) < PATH_MAX && access(path, F_OK) == 0;
}

/*
 * On failure `path` names the missing file. MuJoCo is looked for too, because without it the
 * dynamic loader would end the helper with its own message and exit status.
 */
static bool find_helper(char path[PATH_MAX]) {
    if (find_file(HELPER, path)) { /* as in the build tree */
        return true;
    }
    if (!find_file(PRIVATE_FOLDER "/" MUJOCO_FILE, path)) {
        return false;
    }
    return find_file(PRIVATE_FOLDER "/" HELPER, path);
}

static int become_helper(const struct args *args, char **argv) {
    const char *command = args->command->name;
    char path[PATH_MAX];
    if (!MUJOCO_FILE[0]) {
        print_note("%s needs MuJoCo, and this simhealth was built without it", command);
    } else if (!find_helper(path)) {
        print_note("%s needs MuJoCo, but %s is missing; install simhealth again", command, path);
    } else {
        execv(path, argv);
        print_note("cannot start %s: %s", path, strerror(errno));
    }
    if (args->command->without_engine) {
        return args->command->without_engine(args);
    }
    return EXIT_BAD_INPUT;
}

int main(int argc, char **argv) {
    if (argc == 0) {
        return EXIT_BAD_INPUT;
    }
    return dispatch(argv, become_helper);
}
