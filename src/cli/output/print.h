/*
 * Output for people and for programs. Whatever is formatted here has its control characters
 * escaped, newlines too, so a user's text can never drive the terminal. Colour and the progress
 * line appear on a terminal only.
 *
 * Any thread may print a note; the rest is for the main thread. No call fails: print_end reports
 * output that was lost.
 */
#pragma once

#include "base/json.h"

/* From STYLE_GOOD on, a later style is a worse one. */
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
/* A paragraph after `lead`, such as "  - ". On a terminal it wraps, indented as far as `lead`. */
void print_wrapped(const char *lead, const char *format, ...) PRINTF_LIKE(2);
/* Goes on with a line that has `indent` columns already. On a terminal it wraps to that indent. */
void print_hanging(enum style style, size_t indent, const char *text);
/* Wraps paragraphs in a pipe too, for text that is read in a pager and not searched by scripts. */
void print_always_wrap(void);
/* Whether long lines are broken, as they are on a terminal. */
bool print_wraps(void);
/* Prints a JSON document and a newline, and frees it. */
void print_json(struct buf *document);
/* The same for a tree, which stays the caller's. */
void print_json_tree(const cJSON *document);
/* The same for {"KEY": list}. */
void print_json_list(const char *key, const cJSON *list);

/* Appends a user's text for print_data: with control characters written as \x1b is. */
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
/* The style of a status's name, or of the status that a named flag gives. Otherwise dim. */
enum style print_health_style(const char *word);

/* Looks at the terminal. Call it before anything else here. */
void print_begin(void);
/* Call it last. Returns `status`, or 2 if output could not be written. */
int print_end(int status);
