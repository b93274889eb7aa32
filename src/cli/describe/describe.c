/* Run by the build: prints the man page, or a shell's completion, from the commands' tables. */
#include "cli/args/help.h"
#include "cli/commands/commands.h"
#include "manual/manual.h"

#include <stdio.h>

static bool is_file_operand(const char *operand) {
    return operand && (strncmp(operand, "MODEL", strlen("MODEL")) == 0 ||
                       strcmp(operand, "FILE") == 0 || strcmp(operand, "[OUT]") == 0);
}

/* Prints text with a backslash before each of the `special` characters. */
static void put_escaped(const char *text, const char *special) {
    for (; *text; text++) {
        if (strchr(special, *text)) {
            putchar('\\');
        }
        putchar(*text);
    }
}

static void put_choices(const struct option *option) {
    for (const char *at = option->value; *at; at++) {
        putchar(*at == '|' ? ' ' : *at);
    }
}

static void put_topics(void) {
    for (const struct command *const *command = commands; *command; command++) {
        printf("%s ", (*command)->name);
    }
    for (const struct manual_page *page = manual_pages; page->topic; page++) {
        printf("%s%s ", page->topic, command_find(page->topic) ? ".md" : "");
    }
}

/* ---- The man page ---- */

/* \& keeps a line that starts with a dot from being taken for a request. */
static void man_text(const char *text) {
    printf("\\&");
    for (; *text; text++) {
        if (*text == '\'') {
            printf("\\(aq");
        } else if (*text == '\n') {
            printf("\n\\&");
        } else if (*text == '-' || *text == '\\') {
            printf("\\%c", *text);
        } else {
            putchar(*text);
        }
    }
    putchar('\n');
}

static void man_entries(const char *section, const struct help_entry *entries) {
    printf(".SH %s\n", section);
    for (; entries->term; entries++) {
        printf(".TP\n.B %s\n", entries->term);
        man_text(entries->meaning);
    }
}

static void man_command(const struct command *command) {
    struct buf text = {0};
    help_put_usage(&text, command);
    printf(".SS simhealth ");
    man_text(buf_text(&text));
    man_text(command->description);
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        printf(".TP\n\\fB\\-\\-");
        put_escaped(option->name, "-");
        printf("\\fR \\fI%s\\fR\n", option->value ? option->value : "");
        buf_clear(&text);
        help_put_meaning(&text, option);
        man_text(buf_text(&text));
    }
    buf_free(&text);
    printf(".PP\nFor example:\n.RS 2\n.EX\n");
    man_text(command->example);
    printf(".EE\n.RE\n");
}

static void print_man_page(void) {
    printf(".TH SIMHEALTH 1 \"\" \"simhealth " SIMHEALTH_VERSION "\"\n.nh\n.ad l\n"
           ".SH NAME\nsimhealth \\- " HELP_SUMMARY "\n"
           ".SH SYNOPSIS\n.B simhealth\n.I COMMAND\n.RI [ OPTIONS ]\n.br\n"
           ".B simhealth help\n.IR TOPIC ...\n.br\n"
           ".B simhealth \\-\\-version\n"
           ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++) {
        man_command(*command);
    }
    printf(".SH MANUAL\n");
    man_text(HELP_MANUAL);
    man_entries("ENVIRONMENT", help_environment);
    man_entries("EXIT STATUS", help_exit_statuses);
    printf(".SH SEE ALSO\n.BR simhealthd (8)\n");
}

/* ---- bash ---- */

static void bash_command(const struct command *command) {
    const struct option *option = NULL;
    printf("    %s)\n        files=%d\n        words='", command->name,
           is_file_operand(command->operands[0]));
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        printf("%s--%s", i ? " " : "", option->name);
    }
    printf("'\n        case $previous in\n");
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (option->kind == OPTION_FLAG) {
            continue;
        }
        printf("        --%s) files=%d words='", option->name, option->kind == OPTION_PATH);
        if (option->kind == OPTION_CHOICE) {
            put_choices(option);
        }
        printf("' ;;\n");
    }
    printf("        esac\n        ;;\n");
}

static void print_bash_completion(void) {
    printf("# shellcheck shell=bash\n"
           "_simhealth() {\n"
           "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
           "    local words='' files=0 command=${COMP_WORDS[1]}\n"
           "    ((COMP_CWORD > 1)) || command=''\n"
           "    case $command in\n"
           "    '') words='help --help --version");
    for (const struct command *const *command = commands; *command; command++) {
        printf(" %s", (*command)->name);
    }
    printf("' ;;\n    help) words='");
    put_topics();
    printf("' ;;\n");
    for (const struct command *const *command = commands; *command; command++) {
        bash_command(*command);
    }
    printf("    esac\n"
           "    if ((files)) && [[ $word != -* ]]; then\n"
           "        compopt -o filenames 2>/dev/null\n"
           "        mapfile -t COMPREPLY < <(compgen -f -- \"$word\")\n"
           "    else\n"
           "        mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
           "    fi\n"
           "}\n"
           "complete -F _simhealth simhealth\n");
}

/* ---- zsh ---- */

static void zsh_option(const struct option *option) {
    printf(" \\\n        \"%s--%s", option->repeats ? "*" : "", option->name);
    if (option->kind != OPTION_FLAG) {
        putchar('=');
    }
    putchar('[');
    put_escaped(option->help, "[]\"$`");
    putchar(']');
    if (option->kind != OPTION_FLAG) {
        printf(":%s:", option->name);
    }
    if (option->kind == OPTION_PATH) {
        printf("_files");
    }
    if (option->kind == OPTION_CHOICE) {
        putchar('(');
        put_choices(option);
        putchar(')');
    }
    putchar('"');
}

static void zsh_command(const struct command *command) {
    printf("%s)\n    _arguments", command->name);
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        zsh_option(option);
    }
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS && command->operands[i]; i++) {
        const char *operand = command->operands[i];
        printf(" \\\n        '%s:%s:%s'", operand[0] == '[' ? ":" : "", operand,
               is_file_operand(operand) ? "_files" : "");
    }
    printf("\n    ;;\n");
}

static void print_zsh_completion(void) {
    printf("#compdef simhealth\n"
           "if ((CURRENT == 2)); then\n"
           "    local -a subcommands=(\n");
    for (const struct command *const *command = commands; *command; command++) {
        printf("        \"%s:", (*command)->name);
        put_escaped((*command)->summary, "\"$`");
        printf("\"\n");
    }
    printf("        \"help:print a page of the manual\"\n"
           "    )\n"
           "    _describe command subcommands\n"
           "    return\n"
           "fi\n"
           "shift words\n"
           "((CURRENT--))\n"
           "case $words[1] in\n"
           "help)\n    compadd ");
    put_topics();
    printf("\n    ;;\n");
    for (const struct command *const *command = commands; *command; command++) {
        zsh_command(*command);
    }
    printf("esac\n");
}

int main(int argc, char **argv) {
    const char *format = argc == 2 ? argv[1] : "";
    if (strcmp(format, "man") == 0) {
        print_man_page();
    } else if (strcmp(format, "bash") == 0) {
        print_bash_completion();
    } else if (strcmp(format, "zsh") == 0) {
        print_zsh_completion();
    } else {
        fprintf(stderr, "Usage: describe man|bash|zsh\n");
        return EXIT_BAD_INPUT;
    }
    if (fflush(stdout) != 0) {
        return EXIT_BAD_INPUT;
    }
    return EXIT_DONE;
}
