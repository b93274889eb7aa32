#include "cli/args/args.h"

#include "base/suggest.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Longer than any option's name, so a word that is cut to this size resembles none. */
#define MAX_NAME_BYTES 64

static const struct option *known_option(const struct args *args, const char *name) {
    const struct option *option = option_find(&args->options, name);
    assert(option);
    return option;
}

static bool refuse_unknown_option(const struct args *args, const char *word, struct error *error) {
    const char *start = word + strspn(word, "-");
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    struct suggestion near = {.typed = name};
    const struct option *option = NULL;
    for (size_t i = 0; (option = option_at(&args->options, i)); i++) {
        suggest_consider(&near, option->name);
    }
    const char *command = args->command->name;
    int shown = (int)strcspn(word, "=");
    if (near.best) {
        return error_set(error, ERROR_BAD_USAGE, "%s has no option %.*s; did you mean --%s?",
                         command, shown, word, near.best);
    }
    return error_set(error, ERROR_BAD_USAGE, "%s has no option %.*s; see 'simhealth %s --help'",
                     command, shown, word, command);
}

static bool add_option(struct args *args, struct argument given, struct error *error) {
    const struct option *option = given.option;
    uint64_t number;
    struct error cause;
    if (!option) {
        return refuse_unknown_option(args, given.word, error);
    }
    assert(option->value || option->kind == OPTION_FLAG);
    if (!given.value && option->kind == OPTION_FLAG) {
        given.value = "";
    } else if (!given.value) {
        return error_set(error, ERROR_BAD_USAGE, "--%s needs a value: %s", option->name,
                         option->value);
    } else if (!option_read_value(option, given.value, &number, &cause)) {
        return error_set(error, ERROR_BAD_USAGE, "--%s %s", option->name, cause.message);
    }
    buf_put(&args->given, &given, sizeof given);
    if (args->given.failed) {
        return error_no_memory(error);
    }
    return true;
}

static bool add_operand(struct args *args, const char *word, struct error *error) {
    const struct command *command = args->command;
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS && command->operands[i]; i++) {
        if (args->operands[i]) {
            continue;
        }
        if (!*word) {
            return error_set(error, ERROR_BAD_USAGE, "%s is empty", command->operands[i]);
        }
        args->operands[i] = word;
        return true;
    }
    return error_set(error, ERROR_BAD_USAGE, "unexpected argument '%s'; see 'simhealth %s --help'",
                     word, command->name);
}

static bool check_complete(const struct args *args, struct error *error) {
    const struct command *command = args->command;
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS; i++) {
        if (command->operands[i] && command->operands[i][0] != '[' && !args->operands[i]) {
            return error_set(error, ERROR_BAD_USAGE, "%s needs %s; see 'simhealth %s --help'",
                             command->name, command->operands[i], command->name);
        }
    }
    const struct option *option = NULL;
    for (size_t i = 0; (option = option_at(&args->options, i)); i++) {
        if (option->required && !args_has(args, option->name)) {
            return error_set(error, ERROR_BAD_USAGE, "%s needs --%s %s", command->name,
                             option->name, option->value);
        }
    }
    return true;
}

bool args_ask_for_help(char *const *words) {
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            return true;
        }
    }
    return false;
}

bool args_parse(struct args *args, const struct command *command, char *const *words,
                struct error *error) {
    *args = (struct args){.command = command, .options = command_options(command)};
    bool options_ended = false;
    while (*words) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (!add_operand(args, word, error)) {
                return false;
            }
            words++;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            words++;
        } else if (!add_option(args, option_take(&args->options, &words), error)) {
            return false;
        }
    }
    return check_complete(args, error);
}

void args_free(struct args *args) {
    buf_free(&args->given);
}

const char *args_text_at(const struct args *args, const char *name, size_t index) {
    const struct option *option = known_option(args, name);
    const struct argument *given = (const struct argument *)args->given.data;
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
    const char *last = known_option(args, name)->fallback;
    const char *text = NULL;
    for (size_t i = 0; (text = args_text_at(args, name, i)); i++) {
        last = text;
    }
    return last;
}

double args_number(const struct args *args, const char *name) {
    const char *text = args_text(args, name);
    return text ? strtod(text, NULL) : NAN;
}

int64_t args_integer(const struct args *args, const char *name) {
    assert(known_option(args, name)->kind == OPTION_INTEGER);
    const char *text = args_text(args, name);
    return text ? strtoll(text, NULL, 10) : -1;
}

bool args_is(const struct args *args, const char *name, const char *word) {
    const char *text = args_text(args, name);
    return text && strcmp(text, word) == 0;
}
