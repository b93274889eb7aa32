#include "cli/output/csv.h"

#include "base/text.h"
#include "cli/output/view.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* Spreadsheets skip leading spaces. A signed number, such as a tag of -30, is not a formula. */
static bool could_be_formula(const char *text) {
    char *end = NULL;
    bool is_number = isfinite(strtod(text, &end)) && !*end && !strpbrk(text, "xX\t\r\n");
    char first = text[strspn(text, " \n")];
    return first && strchr("=+-@\t\r", first) && !is_number;
}

static void put_quoted(struct buf *row, const char *text) {
    buf_put_u8(row, '"');
    for (; *text; text++) {
        if (*text == '"') {
            buf_put_u8(row, '"');
        }
        buf_put(row, text, 1);
    }
    buf_put_u8(row, '"');
}

void csv_text(struct buf *row, const char *text) {
    struct buf field = {0};
    if (text) {
        if (could_be_formula(text)) {
            buf_puts(&field, "'");
        }
        print_put_data(&field, text);
    }
    /* Some locales split fields at a semicolon or a tab, and a formula could follow one. */
    if (strpbrk(buf_text(&field), ",;\"\t\r\n")) {
        put_quoted(row, buf_text(&field));
    } else {
        buf_puts(row, buf_text(&field));
    }
    buf_put_u8(row, ',');
    row->failed |= field.failed;
    buf_free(&field);
}

void csv_number(struct buf *row, double value) {
    if (isfinite(value)) {
        text_put_number(row, value);
    }
    buf_put_u8(row, ',');
}

void csv_value(struct buf *row, const cJSON *value) {
    if (cJSON_IsNumber(value)) {
        csv_number(row, value->valuedouble);
    } else if (cJSON_IsBool(value)) {
        csv_text(row, cJSON_IsTrue(value) ? "true" : "false");
    } else if (cJSON_IsArray(value)) {
        struct buf words = {0};
        for (const cJSON *word = value->child; cJSON_IsString(word); word = word->next) {
            view_put_item(&words, " ", "%s", word->valuestring);
        }
        csv_text(row, buf_text(&words));
        buf_free(&words);
    } else {
        csv_text(row, cJSON_GetStringValue(value));
    }
}

void csv_print(struct buf *row) {
    if (!row->failed) {
        assert(row->size > 0);
        row->size--; /* the last field's comma */
    }
    print_data(row);
}
