#include "cli/output/csv.h"

#include "base/text.h"
#include "cli/output/print.h"

#include <math.h>
#include <stdlib.h>

/* Spreadsheets skip leading space. A negative number, such as a direction, is no formula. */
static bool could_be_formula(const char *text) {
    char *end = NULL;
    bool is_number = isfinite(strtod(text, &end)) && !*end && !strpbrk(text, "xX\t\r\n");
    char first = text[strspn(text, " \n")];
    return first && strchr("=+-@\t\r", first) && !is_number;
}

void csv_text(struct buf *row, const char *text) {
    struct buf field = {0};
    text = text ? text : "";
    buf_puts(&field, could_be_formula(text) ? "'" : "");
    print_put_data(&field, text);
    /* Some locales part fields at a semicolon or a tab, and a formula could follow one. */
    const char *at = buf_text(&field);
    const char *quote = strpbrk(at, ",;\"\t\r\n") ? "\"" : "";
    buf_puts(row, quote);
    for (; *at; at++) {
        buf_put(row, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    }
    buf_printf(row, "%s,", quote);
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
            buf_printf(&words, "%s%s", words.size ? " " : "", word->valuestring);
        }
        csv_text(row, buf_text(&words));
        buf_free(&words);
    } else {
        csv_text(row, cJSON_GetStringValue(value));
    }
}

void csv_print(struct buf *row) {
    row->size -= row->size > 0; /* the last field's comma */
    print_data(row);
}
