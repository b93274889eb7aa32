#include "cli/output/print.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "base/text.h"
#include "cli/args/command.h"
#include "health/flag.h"

#include <assert.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define PROGRESS_INTERVAL_NS 100000000
/* Longer lines of prose are hard to read, however wide the terminal is. */
#define MAX_PROSE_COLUMNS 100
/* With less room than this after the indent, text is easier to read unwrapped. */
#define MIN_WRAP_COLUMNS 12
#define DEFAULT_COLUMNS 80
#define ERASE_LINE "\r\033[K"

static const char *const style_codes[] = {
    [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",    [STYLE_GOOD] = "\033[32m",
    [STYLE_WARN] = "\033[33m", [STYLE_BAD] = "\033[1;31m",
};

/* The process has one terminal. The lock on stderr guards `progress_shown`. */
static struct {
    bool is_output; /* standard output is a terminal */
    bool wrap;
    bool colour;
    bool progress;
    bool progress_shown;
    bool output_lost; /* for want of memory */
    size_t columns;
    int64_t progress_due_ns;
} terminal;

static bool is_capable_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

static size_t terminal_columns(int descriptor) {
    struct winsize size = {0};
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) {
        return DEFAULT_COLUMNS;
    }
    return size.ws_col;
}

static void erase_progress(void) {
    flockfile(stderr);
    if (terminal.progress_shown) {
        fputs(ERASE_LINE, stderr);
        terminal.progress_shown = false;
    }
    funlockfile(stderr);
}

void print_begin(void) {
    const char *no_colour = getenv("NO_COLOR");
    terminal.wrap = terminal.is_output = isatty(STDOUT_FILENO);
    terminal.columns = terminal_columns(STDOUT_FILENO);
    terminal.colour = is_capable_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
    terminal.progress = is_capable_terminal(STDERR_FILENO);
    terminal.progress_due_ns = clock_monotonic_ns() + PROGRESS_INTERVAL_NS;
    /* Output is UTF-8 whatever the user's locale, and wcwidth must know it. */
    if (!setlocale(LC_CTYPE, "C.UTF-8")) {
        setlocale(LC_CTYPE, "");
    }
    /* A reader that has seen enough, such as head, ends the program quietly. */
    signal(SIGPIPE, SIG_DFL);
}

int print_end(int status) {
    erase_progress();
    if (fflush(stdout) != 0 || ferror(stdout) || terminal.output_lost) {
        print_note("cannot write the output: %s", strerror(terminal.output_lost ? ENOMEM : errno));
        return EXIT_BAD_INPUT;
    }
    return status;
}

/* The formatted text with its controls escaped. */
__attribute__((format(printf, 1, 0))) static struct buf printable(const char *format,
                                                                  va_list arguments) {
    struct buf raw = {0};
    struct buf out = {0};
    buf_vprintf(&raw, format, arguments);
    text_put_printable(&out, buf_text(&raw));
    if (raw.failed || out.failed) {
        terminal.output_lost = true;
    }
    buf_free(&raw);
    return out;
}

/* The bytes in the longest start of `text` that is at most *columns wide. Subtracts its width. */
static size_t take_columns(const char *text, size_t size, size_t *columns) {
    size_t at = 0;
    while (at < size) {
        uint32_t code_point = 0;
        size_t length = text_decode(text + at, size - at, &code_point);
        int known = wcwidth((wchar_t)code_point);
        size_t width = known < 0 ? 1 : (size_t)known;
        if (length == 0 || width > *columns) {
            break;
        }
        *columns -= width;
        at += length;
    }
    return at;
}

size_t print_width(const char *text) {
    struct buf shown = {0};
    size_t left = SIZE_MAX;
    text_put_printable(&shown, text);
    take_columns((const char *)shown.data, shown.size, &left);
    buf_free(&shown);
    return SIZE_MAX - left;
}

/* Frees the printable `text`. */
static void put_styled(enum style style, struct buf text) {
    assert(style < COUNT_OF(style_codes));
    erase_progress();
    if (terminal.colour && style != STYLE_PLAIN) {
        printf("%s%s\033[0m", style_codes[style], buf_text(&text));
    } else {
        fputs(buf_text(&text), stdout);
    }
    buf_free(&text);
}

void print_part(enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_styled(style, printable(format, arguments));
    va_end(arguments);
}

void print_line(enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_styled(style, printable(format, arguments));
    va_end(arguments);
    putchar('\n');
}

void print_newline(void) {
    erase_progress();
    putchar('\n');
}

/* Where to end a line: at the last space within `columns`, or else after an overlong word. */
static size_t line_length(const char *text, size_t columns) {
    assert(columns >= MIN_WRAP_COLUMNS);
    size_t size = strlen(text);
    size_t most = take_columns(text, size, &columns);
    if (most == size) {
        return size;
    }
    const char *space = memrchr(text, ' ', most + 1);
    return space ? (size_t)(space - text) : strcspn(text, " ");
}

void print_always_wrap(void) {
    terminal.wrap = true;
}

/* Frees the printable `text`. */
static void put_hanging(enum style style, size_t indent, size_t columns, struct buf text) {
    size_t room = SIZE_MAX;
    if (terminal.wrap && columns >= indent + MIN_WRAP_COLUMNS) {
        room = columns - indent;
    }
    for (const char *rest = buf_text(&text); *rest;) {
        size_t length = line_length(rest, room);
        print_part(style, "%.*s", (int)length, rest);
        rest += length + strspn(rest + length, " ");
        if (*rest) {
            printf("\n%*s", (int)indent, "");
        }
    }
    buf_free(&text);
}

bool print_wraps(void) {
    return terminal.wrap;
}

void print_hanging(enum style style, size_t indent, const char *text) {
    struct buf shown = {0};
    text_put_printable(&shown, text);
    put_hanging(style, indent, terminal.columns, shown);
}

void print_wrapped(const char *lead, const char *format, ...) {
    size_t columns = smaller(terminal.columns, MAX_PROSE_COLUMNS);
    print_part(STYLE_PLAIN, "%s", lead);
    va_list arguments;
    va_start(arguments, format);
    put_hanging(STYLE_PLAIN, print_width(lead), columns, printable(format, arguments));
    va_end(arguments);
    putchar('\n');
}

void print_put_data(struct buf *line, const char *text) {
    /* A file or a pipe may be shown on a terminal later, where only these two are harmless. */
    const char *kept = terminal.is_output ? "" : "\t\n";
    struct buf piece = {0};
    while (*text) {
        size_t size = strcspn(text, kept);
        buf_clear(&piece);
        buf_put(&piece, text, size);
        text_put_printable(line, buf_text(&piece));
        line->failed |= piece.failed;
        size_t kept_size = strspn(text + size, kept);
        buf_put(line, text + size, kept_size);
        text += size + kept_size;
    }
    buf_free(&piece);
}

void print_data(struct buf *line) {
    erase_progress();
    puts(buf_text(line));
    if (line->failed) {
        terminal.output_lost = true;
    }
    buf_free(line);
}

/* JSON allows DEL and the C1 controls raw inside a string, but a terminal may obey them. */
static void put_json_text(const char *text) {
    const uint8_t *start = (const uint8_t *)text;
    const uint8_t *at = start;
    for (; *at; at++) {
        bool c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (c1 || *at == 0x7f) {
            fwrite(start, 1, (size_t)(at - start), stdout);
            at += c1;
            printf("\\u%04x", *at);
            start = at + 1;
        }
    }
    fwrite(start, 1, (size_t)(at - start), stdout);
}

void print_json(struct buf *document) {
    erase_progress();
    put_json_text(buf_text(document));
    putchar('\n');
    if (document->failed) {
        terminal.output_lost = true;
    }
    buf_free(document);
}

void print_json_tree(const cJSON *document) {
    struct buf out = {0};
    json_put_tree(&out, NULL, document);
    print_json(&out);
}

void print_json_list(const char *key, const cJSON *list) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    json_put_tree(&out, key, list);
    json_end_object(&out);
    print_json(&out);
}

void print_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct buf text = printable(format, arguments);
    va_end(arguments);

    fflush(stdout);
    flockfile(stderr);
    erase_progress();
    fprintf(stderr, "simhealth: %s\n", text.failed ? "out of memory" : buf_text(&text));
    funlockfile(stderr);
    buf_free(&text);
}

int print_error(const struct error *error) {
    print_note("%s", error->message);
    return error->code == ERROR_UNREACHABLE ? EXIT_UNREACHABLE : EXIT_BAD_INPUT;
}

void print_progress(const char *format, ...) {
    if (!terminal.progress || clock_monotonic_ns() < terminal.progress_due_ns) {
        return;
    }
    terminal.progress_due_ns = clock_monotonic_ns() + PROGRESS_INTERVAL_NS;
    va_list arguments;
    va_start(arguments, format);
    struct buf text = printable(format, arguments);
    va_end(arguments);

    /* A line that wraps could not be erased again. */
    size_t columns = terminal_columns(STDERR_FILENO) - 1;
    size_t length = take_columns((const char *)text.data, text.size, &columns);
    flockfile(stderr);
    fprintf(stderr, ERASE_LINE "%.*s", (int)length, buf_text(&text));
    terminal.progress_shown = true;
    funlockfile(stderr);
    buf_free(&text);
}

enum style print_health_style(const char *word) {
    static const enum style styles[STATUS_COUNT] = {
        [STATUS_UNKNOWN] = STYLE_DIM,
        [STATUS_OK] = STYLE_GOOD,
        [STATUS_DEGRADED] = STYLE_WARN,
        [STATUS_INVALID] = STYLE_BAD,
    };
    static_assert(STATUS_INVALID + 1 == STATUS_COUNT, "a new status needs a style");
    enum status status;
    enum flag flag;
    if (word && status_parse(word, &status)) {
        return styles[status];
    }
    if (word && flag_parse(word, &flag)) {
        return styles[flags_status(FLAG_BIT(flag))];
    }
    return STYLE_DIM;
}
