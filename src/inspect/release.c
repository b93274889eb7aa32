#include "inspect/release.h"

#include <ctype.h>
#include <mujoco/mujoco.h>
#include <stddef.h>

/* Up to three digits. Returns what follows them, or NULL. */
static const char *read_part(const char *text, int *part) {
    const char *start = text;
    for (*part = 0; isdigit((unsigned char)*text) && text - start < 3; text++) {
        *part = 10 * *part + (*text - '0');
    }
    return text > start ? text : NULL;
}

/* 0 if it is not a version. */
static int read_release(const char *text) {
    int parts[3] = {0};
    for (int i = 0; i < 3 && (text = read_part(text, &parts[i])); i++) {
        if (*text == '\0' && i > 0) {
            return RELEASE(parts[0], parts[1]);
        }
        if (*text++ != '.') {
            break;
        }
    }
    return 0;
}

int release_installed(void) {
    /* mj_version() changed its encoding at 3.5. */
    int version = mj_version();
    return version < 1000 ? RELEASE(version / 100, version / 10 % 10) : version / 1000;
}

bool release_parse(const char *text, int *release, struct error *error) {
    int newest = mjMAX(release_installed(), RELEASE_NEWEST_KNOWN);
    *release = read_release(text);
    if (*release < RELEASE(2, 0) || *release > newest) {
        return error_set(error, ERROR_BAD_VERSION,
                         "\"%s\" is not a MuJoCo release from 2.0 to %d.%d, written like 3.6", text,
                         newest / 1000, newest % 1000);
    }
    return true;
}
