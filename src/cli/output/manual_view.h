/* The manual on standard output, and a report's pointer to it. For the main thread. */
#pragma once

#include "base/json.h"
#include "health/topics.h"
#include "manual/manual.h"

/* The page of that topic, in any case and with or without ".md"; or NULL. */
const struct manual_page *manual_view_find(const char *topic);
/* Prints a page, and the topics that it links to. */
void manual_view_print(const struct manual_page *page);

/* Adds the text at `key` of each item of a list, or with a NULL key the items themselves. */
void manual_view_gather(struct topics *topics, const cJSON *list, const char *key);
/* Prints the line that names their pages, after a blank one. With no topic it prints neither. */
void manual_view_print_pointer(struct topics topics);
