#include "engines/described/release.h"

#include "base/minmax.h"

#include <ctype.h>
#include <stddef.h>

/* Up to three digits. Returns what follows them, or NULL. */
static const char *read_part(const char *text, int *part) {
    const char *start = text;
    for (*part = 0; isdigit((unsigned char)*text) && text - start < 3; text++) {
        *part = 10 * *part + (*text - '0');
    }
    return text > start ? text : NULL;
}

static int read_release(const char *text) {
    int parts[3] = {0};
    for (int i = 0; i < 3; i++) {
        text = read_part(text, &parts[i]);
        if (text && *text == '\0' && i > 0) {
            return RELEASE(parts[0], parts[1]);
        }
        if (!text || *text != '.') {
            break;
        }
        text++;
    }
    return RELEASE_NONE;
}

int release_from_version(int version) {
    /* 3.4.0 is 340, and 3.5.0 is 3005000. */
    return version < 1000 ? RELEASE(version / 100, version / 10 % 10) : version / 1000;
}

bool release_parse(const char *text, int installed, int *release, struct error *error) {
    int newest = larger(installed, RELEASE_NEWEST_KNOWN);
    *release = read_release(text);
    if (*release < RELEASE_OLDEST_KNOWN || *release > newest) {
        return error_set(error, ERROR_BAD_VERSION,
                         "\"%s\" is not a MuJoCo release from 2.0 to %d.%d, written like 3.6", text,
                         RELEASE_MAJOR(newest), RELEASE_MINOR(newest));
    }
    return true;
}
