#include "cli/output/manual_view.h"

#include "cli/commands/commands.h"
#include "cli/output/print.h"

#include <strings.h>

/* It tells a page from a command of the same name. */
#define PAGE_SUFFIX ".md"

const struct manual_page *manual_view_find(const char *topic) {
    for (const struct manual_page *page = manual_pages; page->topic; page++) {
        size_t length = strlen(page->topic);
        if (strncasecmp(topic, page->topic, length) != 0) {
            continue;
        }
        if (!topic[length] || strcmp(topic + length, PAGE_SUFFIX) == 0) {
            return page;
        }
    }
    return NULL;
}

static void print_links(const char *const *links) {
    struct buf topics = {0};
    for (; *links; links++) {
        buf_printf(&topics, "%s%s%s", topics.size ? ", " : "", *links,
                   command_find(*links) ? PAGE_SUFFIX : "");
    }
    if (topics.size) {
        print_newline();
        print_line(STYLE_BOLD, "Pages named here, for simhealth help TOPIC");
        print_wrapped("  ", "%s", buf_text(&topics));
    }
    buf_free(&topics);
}

void manual_view_print(const struct manual_page *page) {
    print_always_wrap();
    for (const struct manual_line *line = page->lines; line->text; line++) {
        switch (line->kind) {
        case MANUAL_HEADING:
            print_line(STYLE_BOLD, "%s", line->text);
            break;
        case MANUAL_PROSE:
            print_wrapped(line->lead, "%s", line->text);
            break;
        case MANUAL_CODE:
            print_line(STYLE_PLAIN, "%s%s", line->lead, line->text);
            break;
        }
    }
    print_links(page->links);
}

void manual_view_gather(struct topics *topics, const cJSON *list, const char *key) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        topics_add(topics, cJSON_GetStringValue(key ? json_get(item, key) : item));
    }
}

void manual_view_print_pointer(struct topics topics) {
    struct buf command = {0};
    if (topics_put_command(&command, topics)) {
        print_newline();
        print_line(STYLE_PLAIN, "Read more: %s", buf_text(&command));
    }
    buf_free(&command);
}
