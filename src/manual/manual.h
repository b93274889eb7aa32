/*
 * The manual, laid out for a terminal. The build makes it from docs/ and proto/, so whoever has the
 * program has the pages that its messages name. It is all static, and any thread may read it.
 */
#pragma once

enum manual_line_kind {
    MANUAL_HEADING,
    MANUAL_PROSE, /* a whole paragraph or item, to be wrapped */
    MANUAL_CODE,  /* to be printed as it is */
};

struct manual_line {
    enum manual_line_kind kind;
    const char *lead; /* an indent, or an item's marker */
    const char *text;
};

struct manual_page {
    const char *topic;               /* such as "PEN_FAIL" or "tutorial" */
    const struct manual_line *lines; /* ends with {0} */
    const char *const *links;        /* the other topics that it links to, then NULL */
};

/* Ends with {0}. */
extern const struct manual_page manual_pages[];
