#include "base/json.h"

#include "base/text.h"

#include <math.h>

static void put_quoted(struct buf *out, const char *text) {
    buf_put_u8(out, '"');
    for (;;) {
        const char *plain = text;
        while ((uint8_t)*text >= ' ' && (uint8_t)*text < 0x80 && *text != '"' && *text != '\\') {
            text++;
        }
        buf_put(out, plain, (size_t)(text - plain));
        if (!*text) {
            break;
        }
        uint32_t code_point = 0;
        size_t length = text_decode(text, strnlen(text, 4), &code_point);
        if (length == 0) {
            buf_puts(out, "\\ufffd");
            length = 1;
        } else if (length > 1) {
            buf_put(out, text, length);
        } else if (code_point < ' ') {
            buf_printf(out, "\\u%04x", code_point);
        } else {
            buf_put(out, (char[]){'\\', *text}, 2);
        }
        text += length;
    }
    buf_put_u8(out, '"');
}

static void begin_value(struct buf *out, const char *key) {
    uint8_t last = out->size ? out->data[out->size - 1] : ' ';
    if (last != '{' && last != '[' && last != '\n' && last != ' ') {
        buf_put_u8(out, ',');
    }
    if (key) {
        put_quoted(out, key);
        buf_put_u8(out, ':');
    }
}

void json_put_raw(struct buf *out, const char *key, const char *json) {
    begin_value(out, key);
    buf_puts(out, json);
}

void json_begin_object(struct buf *out, const char *key) {
    json_put_raw(out, key, "{");
}

void json_end_object(struct buf *out) {
    buf_put_u8(out, '}');
}

void json_begin_array(struct buf *out, const char *key) {
    json_put_raw(out, key, "[");
}

void json_end_array(struct buf *out) {
    buf_put_u8(out, ']');
}

void json_put_null(struct buf *out, const char *key) {
    json_put_raw(out, key, "null");
}

void json_put_bool(struct buf *out, const char *key, bool value) {
    json_put_raw(out, key, value ? "true" : "false");
}

void json_put_integer(struct buf *out, const char *key, int64_t value) {
    begin_value(out, key);
    text_put_integer(out, value);
}

void json_put_number(struct buf *out, const char *key, double value) {
    if (!isfinite(value)) {
        json_put_null(out, key);
        return;
    }
    begin_value(out, key);
    text_put_number(out, value);
}

void json_put_string(struct buf *out, const char *key, const char *value) {
    if (!value) {
        json_put_null(out, key);
        return;
    }
    begin_value(out, key);
    put_quoted(out, value);
}

void json_put_vector(struct buf *out, const char *key, const double value[3]) {
    json_begin_array(out, key);
    for (int i = 0; i < 3; i++) {
        json_put_number(out, NULL, value[i]);
    }
    json_end_array(out);
}

void json_put_tree(struct buf *out, const char *key, const cJSON *tree) {
    const cJSON *item = NULL;
    if (cJSON_IsObject(tree)) {
        json_begin_object(out, key);
        cJSON_ArrayForEach(item, tree) {
            json_put_tree(out, item->string, item);
        }
        json_end_object(out);
    } else if (cJSON_IsArray(tree)) {
        json_begin_array(out, key);
        cJSON_ArrayForEach(item, tree) {
            json_put_tree(out, NULL, item);
        }
        json_end_array(out);
    } else if (cJSON_IsNumber(tree)) {
        json_put_number(out, key, tree->valuedouble);
    } else if (cJSON_IsBool(tree)) {
        json_put_bool(out, key, cJSON_IsTrue(tree));
    } else {
        json_put_string(out, key, cJSON_GetStringValue(tree));
    }
}
