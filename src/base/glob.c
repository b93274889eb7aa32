#include "base/glob.h"

#include "base/minmax.h"
#include "base/text.h"

/* A byte that is not UTF-8 stands for itself. The NUL keeps text_decode within the string. */
static inline uint32_t take_character(const char **text) {
    uint32_t code_point = (uint8_t)(*text)[0];
    size_t length = 1;
    if (code_point >= 0x80) {
        length = larger(text_decode(*text, 4, &code_point), 1);
    }
    *text += length;
    return code_point;
}

static uint32_t take_literal(const char **pattern) {
    if ((*pattern)[0] == '\\' && (*pattern)[1]) {
        ++*pattern;
    }
    return take_character(pattern);
}

/* Returns what follows the set that starts at `pattern`, or NULL if it is never closed. */
static const char *match_set(const char *pattern, uint32_t character, bool *matches,
                             int64_t *steps_left) {
    bool negated = pattern[1] == '!' || pattern[1] == '^';
    bool found = false;
    pattern += negated ? 2 : 1;
    do {
        if (!*pattern) {
            return NULL;
        }
        --*steps_left;
        uint32_t low = take_literal(&pattern);
        uint32_t high = low;
        if (pattern[0] == '-' && pattern[1] && pattern[1] != ']') {
            pattern++;
            high = take_literal(&pattern);
        }
        found |= character >= low && character <= high;
    } while (*pattern != ']');
    *matches = found != negated;
    return pattern + 1;
}

/* Takes one element of the pattern. A `[` that is never closed is a literal. */
static bool match_one(const char **pattern, uint32_t character, int64_t *steps_left) {
    if (**pattern == '?') {
        ++*pattern;
        return true;
    }
    if (**pattern == '[') {
        bool matches = false;
        const char *next = match_set(*pattern, character, &matches, steps_left);
        if (next) {
            *pattern = next;
            return matches;
        }
    }
    return **pattern && take_literal(pattern) == character;
}

bool glob_match(const char *pattern, const char *text, int64_t *steps_left) {
    /* Only the latest star is ever retried, so no pattern takes exponential time. */
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text && --*steps_left >= 0) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (!match_one(&pattern, take_character(&text), steps_left)) {
            if (!after_star) {
                return false;
            }
            take_character(&retry);
            pattern = after_star;
            text = retry;
        }
    }
    size_t stars = strspn(pattern, "*");
    *steps_left -= (int64_t)stars;
    return *steps_left >= 0 && pattern[stars] == '\0';
}

void glob_put_literal(struct buf *out, const char *text) {
    for (; *text; text++) {
        if (strchr("*?[\\", *text)) {
            buf_put_u8(out, '\\');
        }
        buf_put(out, text, 1);
    }
}
