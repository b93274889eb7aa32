/* getopt_long would accept every abbreviation of an option, and each would have to be kept. */
#include "cli/args/args.h"

#include "cli/args/suggest.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct given {
    const struct option *option;
    const char *value;
};

static const struct option *find_option(const struct command *command, const char *name) {
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (strcmp(option->name, name) == 0) {
            break;
        }
    }
    return option;
}

static bool refuse_unknown_option(const struct command *command, const char *word, const char *name,
                                  struct error *error) {
    struct suggestion near = {.typed = name};
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        suggest_consider(&near, option->name);
    }
    int shown = (int)strcspn(word, "=");
    if (near.best) {
        return error_set(error, ERROR_BAD_USAGE, "%s has no option %.*s; did you mean --%s?",
                         command->name, shown, word, near.best);
    }
    return error_set(error, ERROR_BAD_USAGE, "%s has no option %.*s; see 'simhealth %s --help'",
                     command->name, shown, word, command->name);
}

static bool is_choice(const char *choices, const char *word) {
    for (const char *at = choices; *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        if (length == strlen(word) && strncmp(at, word, length) == 0) {
            return true;
        }
        at += length;
    }
    return false;
}

static bool check_value(const struct option *option, const char *value, struct error *error) {
    char *end = NULL;
    switch (option->kind) {
    case OPTION_FLAG:
        return true;
    case OPTION_TEXT:
    case OPTION_PATH:
        return *value || error_set(error, ERROR_BAD_USAGE, "--%s is empty", option->name);
    case OPTION_PAIR:
        return (*value != '=' && strchr(value, '=')) ||
               error_set(error, ERROR_BAD_USAGE, "--%s takes %s, not '%s'", option->name,
                         option->value, value);
    case OPTION_CHOICE:
        return is_choice(option->value, value) ||
               error_set(error, ERROR_BAD_USAGE, "--%s takes one of %s, not '%s'", option->name,
                         option->value, value);
    case OPTION_NUMBER: {
        double number = strtod(value, &end);
        return (*value && !*end && isfinite(number) && number >= 0) ||
               error_set(error, ERROR_BAD_USAGE, "--%s takes a number, 0 or more, not '%s'",
                         option->name, value);
    }
    case OPTION_INTEGER: {
        errno = 0;
        int64_t number = strtoll(value, &end, 10);
        return (*value && !*end && !errno && number >= option->min && number <= option->max) ||
               error_set(error, ERROR_BAD_USAGE,
                         "--%s takes a whole number from %d to %" PRId64 ", not '%s'", option->name,
                         option->min, option->max, value);
    }
    }
    return false;
}

static bool add_given(struct args *args, struct given given, struct error *error) {
    buf_put(&args->given, &given, sizeof given);
    return !args->given.failed || error_no_memory(error);
}

/* Takes the option at **words, and moves *words on to its value if that is the next word. */
static bool take_option(struct args *args, char *const **words, struct error *error) {
    const char *word = **words;
    const char *equals = strchr(word, '=');
    const char *start = word + strspn(word, "-");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);

    const struct option *option = start == word + 2 ? find_option(args->command, name) : NULL;
    if (!option) {
        return refuse_unknown_option(args->command, word, name, error);
    }
    struct given given = {option, ""};
    if (option->kind == OPTION_FLAG) {
        if (equals) {
            return error_set(error, ERROR_BAD_USAGE, "--%s takes no value", name);
        }
    } else if (equals) {
        given.value = equals + 1;
    } else if ((*words)[1] && strncmp((*words)[1], "--", 2) != 0) {
        given.value = *++*words;
    } else {
        return error_set(error, ERROR_BAD_USAGE, "--%s needs a value: %s", name, option->value);
    }
    return check_value(option, given.value, error) && add_given(args, given, error);
}

static bool take_operand(struct args *args, const char *word, struct error *error) {
    const struct command *command = args->command;
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS && command->operands[i]; i++) {
        if (!args->operands[i]) {
            args->operands[i] = word;
            return *word || error_set(error, ERROR_BAD_USAGE, "%s is empty", command->operands[i]);
        }
    }
    return error_set(error, ERROR_BAD_USAGE, "unexpected argument '%s'; see 'simhealth %s --help'",
                     word, command->name);
}

static bool check_complete(const struct args *args, struct error *error) {
    const struct command *command = args->command;
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS; i++) {
        if (command->operands[i] && !args->operands[i]) {
            return error_set(error, ERROR_BAD_USAGE, "%s needs %s; see 'simhealth %s --help'",
                             command->name, command->operands[i], command->name);
        }
    }
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (option->required && !args_has(args, option->name)) {
            return error_set(error, ERROR_BAD_USAGE, "%s needs --%s %s", command->name,
                             option->name, option->value);
        }
    }
    return true;
}

static bool asks_for_help(char *const *words) {
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            return true;
        }
    }
    return false;
}

bool args_parse(struct args *args, const struct command *command, char *const *words,
                struct error *error) {
    *args = (struct args){.command = command};
    if (asks_for_help(words)) {
        return add_given(args, (struct given){find_option(command, "help"), ""}, error);
    }
    for (bool options_ended = false; *words; words++) {
        const char *word = *words;
        bool is_option = !options_ended && word[0] == '-' && word[1];
        if (is_option && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (is_option ? !take_option(args, &words, error)
                             : !take_operand(args, word, error)) {
            return false;
        }
    }
    return check_complete(args, error);
}

void args_free(struct args *args) {
    buf_free(&args->given);
}

const char *args_text_at(const struct args *args, const char *name, size_t index) {
    const struct option *option = find_option(args->command, name);
    assert(option);
    const struct given *given = (const struct given *)args->given.data;
    for (size_t i = 0; i < args->given.size / sizeof *given; i++) {
        if (given[i].option == option && index-- == 0) {
            return given[i].value;
        }
    }
    return NULL;
}

bool args_has(const struct args *args, const char *name) {
    return args_text_at(args, name, 0) != NULL;
}

const char *args_text(const struct args *args, const char *name) {
    size_t count = 0;
    while (args_text_at(args, name, count)) {
        count++;
    }
    return count ? args_text_at(args, name, count - 1) : find_option(args->command, name)->fallback;
}

double args_number(const struct args *args, const char *name) {
    const char *text = args_text(args, name);
    return text ? strtod(text, NULL) : NAN;
}

int64_t args_integer(const struct args *args, const char *name) {
    const char *text = args_text(args, name);
    return text ? strtoll(text, NULL, 10) : -1;
}

bool args_is(const struct args *args, const char *name, const char *word) {
    const char *text = args_text(args, name);
    return text && strcmp(text, word) == 0;
}
