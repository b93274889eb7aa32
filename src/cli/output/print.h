/*
 * Output for people and for programs. Whatever is formatted here has its control characters
 * escaped, newlines too, so a user's text can never drive the terminal. Colour and the progress
 * line appear on a terminal only.
 */
#pragma once

#include "base/json.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARN,
    STYLE_BAD,
};

/* Part of a line on standard output. */
void print_part(enum style style, const char *format, ...) PRINTF_LIKE(2);
/* The same, ending the line. */
void print_line(enum style style, const char *format, ...) PRINTF_LIKE(2);
void print_newline(void);
/* A paragraph after `lead`, such as "  - ". On a terminal it is wrapped, to hang under its start.
 */
void print_wrapped(const char *lead, const char *format, ...) PRINTF_LIKE(2);
/* The end of a line that already takes `indent` columns. On a terminal it hangs under its start. */
void print_hanging(enum style style, size_t indent, const char *text);
/* Wraps paragraphs in a pipe too, for text that is read in a pager and not searched by scripts. */
void print_always_wrap(void);
/* Prints a JSON document and a newline, and frees it. */
void print_json(struct buf *document);
void print_json_tree(const cJSON *document);

/* Appends a user's text for print_data: exactly, unless the output is a terminal. */
void print_put_data(struct buf *line, const char *text);
/* Prints a line of a file format as it is, and frees it. */
void print_data(struct buf *line);

/* "simhealth: TEXT" on standard error. */
void print_note(const char *format, ...) PRINTF_LIKE(1);
/* Prints the error as a note, and returns its exit status: 3 for ERROR_UNREACHABLE, otherwise 2. */
int print_error(const struct error *error);

/* Replaces the progress line, at most ten times a second. Any other output erases it. */
void print_progress(const char *format, ...) PRINTF_LIKE(1);

/* The columns that text takes once printed. */
size_t print_width(const char *text);
/* For "OK", "DEGRADED", "INVALID" or a flag's name; dim for anything else. */
enum style print_health_style(const char *word);

/* Call these first and last. The last returns `status`, or 2 if output could not be written. */
void print_begin(void);
int print_end(int status);
