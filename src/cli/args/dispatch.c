#include "cli/args/dispatch.h"

#include "base/suggest.h"
#include "cli/args/help.h"
#include "cli/commands/commands.h"
#include "cli/interrupt.h"
#include "cli/net/http.h"
#include "cli/output/manual_view.h"
#include "cli/output/print.h"

#include <assert.h>

static bool is_word(const char *word, const char *expected) {
    return strcmp(word, expected) == 0;
}

static int refuse_command(const char *word) {
    struct suggestion near = {.typed = word};
    for (const struct command *const *command = commands; *command; command++) {
        suggest_consider(&near, (*command)->name);
    }
    suggest_consider(&near, "--help");
    suggest_consider(&near, "--version");
    if (near.best) {
        print_note("there is no command '%s'; did you mean '%s'?", word, near.best);
    } else {
        print_note("there is no command '%s'; see 'simhealth --help'", word);
    }
    return EXIT_BAD_INPUT;
}

/* Lets options come before the command, as in an alias for `simhealth --url URL`. */
static void move_command_first(char **words) {
    for (size_t i = 1; words[0][0] == '-' && words[i]; i++) {
        char *word = words[i];
        if (command_find(word)) {
            memmove(words + 1, words, i * sizeof *words);
            words[0] = word;
        }
    }
}

static int refuse_topic(const char *word) {
    struct suggestion near = {.typed = word};
    for (const struct command *const *command = commands; *command; command++) {
        suggest_consider(&near, (*command)->name);
    }
    for (const struct manual_page *page = manual_pages; page->topic; page++) {
        suggest_consider(&near, page->topic);
    }
    if (near.best) {
        print_note("there is no command or page '%s'; did you mean '%s'?", word, near.best);
    } else {
        print_note("there is no command or page '%s'; see 'simhealth help manual'", word);
    }
    return EXIT_BAD_INPUT;
}

/* A command comes before the page of the same name, and points to it. */
static void print_topic(const char *topic) {
    const struct command *command = command_find(topic);
    if (command) {
        help_print_command(command);
    } else {
        manual_view_print(manual_view_find(topic));
    }
}

/* Options, such as an alias may add, end the topics. */
static int run_help(char **topics) {
    size_t count = 0;
    for (; topics[count] && topics[count][0] != '-'; count++) {
        if (!command_find(topics[count]) && !manual_view_find(topics[count])) {
            return refuse_topic(topics[count]);
        }
    }
    if (count == 0) {
        help_print_overview();
    }
    for (size_t i = 0; i < count; i++) {
        if (i > 0) {
            print_newline();
        }
        print_topic(topics[i]);
    }
    return EXIT_DONE;
}

static int run_words(char **argv, int (*run_model)(const struct args *args, char **argv)) {
    char **words = argv + 1;
    if (!words[0]) {
        help_print_overview();
        return EXIT_BAD_INPUT;
    }
    if (is_word(words[0], "--version")) {
        print_line(STYLE_PLAIN, "simhealth " SIMHEALTH_VERSION);
        return EXIT_DONE;
    }
    if (is_word(words[0], "--help") || is_word(words[0], "-h") || is_word(words[0], "help")) {
        return run_help(words + 1);
    }
    move_command_first(words);
    const struct command *command = command_find(words[0]);
    if (!command) {
        return refuse_command(words[0]);
    }
    if (args_ask_for_help(words + 1)) {
        help_print_command(command);
        return EXIT_DONE;
    }

    assert(!command->query || !command->run);
    struct args args;
    struct error error;
    int status = EXIT_DONE;
    if (!args_parse(&args, command, words + 1, &error)) {
        status = print_error(&error);
    } else if (command->query) {
        status = http_command(&args, command->query);
    } else if (command->run) {
        status = command->run(&args);
    } else {
        status = run_model(&args, argv);
    }
    args_free(&args);
    return status;
}

int dispatch(char **argv, int (*run_model)(const struct args *args, char **argv)) {
    print_begin();
    int status = print_end(run_words(argv, run_model));
    interrupt_deliver();
    return status;
}
