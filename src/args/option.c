#include "args/option.h"

#include <assert.h>
#include <string.h>

const struct option *option_at(const struct option_set *set, size_t index) {
    for (size_t i = 0; i < OPTION_MAX_TABLES; i++) {
        for (const struct option *option = set->tables[i]; option && option->name; option++) {
            if (index == 0) {
                return option;
            }
            index--;
        }
    }
    return NULL;
}

static bool is_spelling_of(const char *known, const char *typed, bool underscores) {
    for (; *known; known++, typed++) {
        bool stands_for_dash = underscores && *known == '-' && *typed == '_';
        if (*typed != *known && !stands_for_dash) {
            return false;
        }
    }
    return *typed == '\0' || *typed == '=';
}

const struct option *option_find(const struct option_set *set, const char *name) {
    const struct option *option = NULL;
    for (size_t i = 0; (option = option_at(set, i)); i++) {
        if (is_spelling_of(option->name, name, set->underscores)) {
            break;
        }
    }
    return option;
}

static bool has_two_dashes(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

struct argument option_take(const struct option_set *set, char *const **words) {
    struct argument argument = {.word = **words};
    assert(argument.word);
    (*words)++;
    if (has_two_dashes(argument.word)) {
        argument.option = option_find(set, argument.word + 2);
    }
    if (!argument.option) {
        return argument;
    }
    const char *equals = strchr(argument.word, '=');
    const char *next = **words;
    enum option_kind kind = argument.option->kind;
    if (equals) {
        argument.value = equals + 1;
    } else if (kind != OPTION_FLAG && kind != OPTION_SWITCH && next && !has_two_dashes(next)) {
        argument.value = next;
        (*words)++;
    }
    return argument;
}
