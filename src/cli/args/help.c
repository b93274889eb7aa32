#include "cli/args/help.h"

#include "base/address.h"
#include "cli/commands/commands.h"
#include "cli/output/manual_view.h"
#include "cli/output/print.h"

/* The widths of the left column in each list. A longer term gets a line of its own. */
#define OPTION_COLUMNS 24
#define COMMAND_COLUMNS 20
#define STATUS_COLUMNS 3

const struct help_entry help_environment[] = {
    {"SIMHEALTH_SERVER", "the daemon's ingest address (default " ADDRESS_DEFAULT_INGEST ")"},
    {"SIMHEALTH_URL", "its HTTP address (default http://" ADDRESS_DEFAULT_HTTP ")"},
    {"SIMHEALTH_TOKEN", "a token, if the daemon asks for one"},
    {"NO_COLOR", "set it to switch colour off"},
    {0},
};

const struct help_entry help_exit_statuses[] = {
    {"0", "done"},
    {"1", "a world was INVALID, --fail-on or --baseline tripped, a replay differed, or a store is "
          "damaged"},
    {"2", "bad usage or input"},
    {"3", "the daemon could not be reached"},
    {0},
};

static void put_name_and_operands(struct buf *out, const struct command *command) {
    buf_puts(out, command->name);
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS && command->operands[i]; i++) {
        buf_printf(out, " %s", command->operands[i]);
    }
}

void help_put_usage(struct buf *out, const struct command *command) {
    put_name_and_operands(out, command);
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (option->required) {
            buf_printf(out, " --%s %s", option->name,
                       option->kind == OPTION_CHOICE ? "CHOICE" : option->value);
        }
    }
    buf_puts(out, " [OPTIONS]");
}

void help_put_meaning(struct buf *out, const struct option *option) {
    buf_puts(out, option->help);
    if (option->fallback) {
        buf_printf(out, " (default %s)", option->fallback);
    }
    if (option->repeats) {
        buf_puts(out, "; may be repeated");
    }
}

static void print_heading(const char *heading) {
    print_newline();
    print_line(STYLE_BOLD, "%s", heading);
}

static void print_entry(const char *term, const char *meaning, int term_columns) {
    struct buf lead = {0};
    if (strlen(term) + 2 > (size_t)term_columns) {
        print_line(STYLE_PLAIN, "  %s", term);
        term = "";
    }
    buf_printf(&lead, "  %-*s", term_columns, term);
    print_wrapped(buf_text(&lead), "%s", meaning);
    buf_free(&lead);
}

static void print_entries(const char *heading, const struct help_entry *entries, int term_columns) {
    print_heading(heading);
    for (; entries->term; entries++) {
        print_entry(entries->term, entries->meaning, term_columns);
    }
}

static void print_examples(const char *lines) {
    print_heading(strchr(lines, '\n') ? "Examples:" : "Example:");
    for (; *lines; lines += strspn(lines, "\n")) {
        size_t length = strcspn(lines, "\n");
        print_line(STYLE_PLAIN, "  %.*s", (int)length, lines);
        lines += length;
    }
}

void help_print_overview(void) {
    print_always_wrap();
    print_wrapped("simhealth: ", HELP_SUMMARY);
    print_newline();
    print_part(STYLE_BOLD, "Usage:");
    print_line(STYLE_PLAIN, " simhealth COMMAND [OPTIONS]");
    print_line(STYLE_PLAIN, "       simhealth COMMAND --help");
    print_line(STYLE_PLAIN, "       simhealth help TOPIC...");
    print_line(STYLE_PLAIN, "       simhealth --version");
    print_heading("Commands:");
    struct buf term = {0};
    for (const struct command *const *command = commands; *command; command++) {
        buf_clear(&term);
        put_name_and_operands(&term, *command);
        print_entry(buf_text(&term), (*command)->summary, COMMAND_COLUMNS);
    }
    buf_free(&term);
    print_heading("Manual:");
    print_wrapped("  ", HELP_MANUAL);
    print_entries("Environment:", help_environment, COMMAND_COLUMNS);
    print_entries("Exit status:", help_exit_statuses, STATUS_COLUMNS);
    print_examples("simhealth check robot.xml\n"
                   "simhealth run robot.xml --name grasp --worlds 16 --noise 0.05\n"
                   "simhealth show grasp");
}

void help_print_command(const struct command *command) {
    struct buf term = {0};
    struct buf meaning = {0};
    print_always_wrap();
    help_put_usage(&term, command);
    print_part(STYLE_BOLD, "Usage:");
    print_line(STYLE_PLAIN, " simhealth %s", buf_text(&term));
    print_newline();
    print_wrapped("", "%s", command->description);
    if (manual_view_find(command->name)) {
        print_wrapped("", "The manual has more: simhealth help %s.md", command->name);
    }
    print_heading("Options:");
    const struct option *option = NULL;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        buf_clear(&term);
        buf_clear(&meaning);
        buf_printf(&term, "--%s", option->name);
        if (option->value) {
            buf_printf(&term, " %s", option->value);
        }
        help_put_meaning(&meaning, option);
        print_entry(buf_text(&term), buf_text(&meaning), OPTION_COLUMNS);
    }
    buf_free(&term);
    buf_free(&meaning);
    print_examples(command->example);
}
