#include "remedy/mjcf/xml.h"

#include "base/file.h"

#include <assert.h>
#include <stdlib.h>

#define MAX_FILE_BYTES ((size_t)1 << 30)
/* Twice what MuJoCo reads. Trees are freed and written by recursion. */
#define MAX_DEPTH 1000
#define SPACE " \t\r\n"

static const struct {
    char plain;
    const char *escaped;
} entities[] = {
    {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&apos;"},
};

struct reader {
    const char *path;
    const char *at;
    const char *counted; /* lines are counted up to here */
    int line;
};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The next start or end tag, or the end of the text. */
static const char *find_tag(const char *at) {
    static const char *const skipped[][2] = {
        {"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}, {"<!", ">"}};
    for (;;) {
        at += strcspn(at, "<");
        size_t kind = 0;
        while (kind < COUNT_OF(skipped) && !starts_with(at, skipped[kind][0])) {
            kind++;
        }
        if (kind == COUNT_OF(skipped)) {
            return at;
        }
        const char *end = strstr(at + strlen(skipped[kind][0]), skipped[kind][1]);
        at = end ? end : at + strlen(at);
    }
}

/* The ">" that ends the tag at `at`, or NULL. */
static const char *find_tag_end(const char *at) {
    while (at && *(at += strcspn(at, "\"'>")) != '>') {
        const char *quote = *at ? strchr(at + 1, *at) : NULL;
        at = quote ? quote + 1 : NULL;
    }
    return at;
}

static bool refuse(const struct reader *reader, const char *why, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "%s:%d: %s", reader->path, reader->line, why);
}

static struct xml *new_xml(enum xml_kind kind, struct xml *parent, const char *path) {
    struct xml *xml = calloc(1, sizeof *xml);
    if (xml) {
        xml->kind = kind;
        xml->parent = parent;
        buf_puts(&xml->path, path);
    }
    return xml;
}

/* Reads up to the end tag of `parent`, or for a file to the end of the text. */
static bool read_children(struct reader *reader, struct xml *parent, int depth,
                          struct error *error) {
    for (struct xml **place = &parent->child;; place = &(*place)->next) {
        const char *lead = reader->at;
        const char *tag = find_tag(lead);
        for (; reader->counted < tag; reader->counted++) {
            reader->line += *reader->counted == '\n';
        }
        if (!*tag && depth == 0) {
            buf_puts(&parent->tail, lead);
            return true;
        }
        const char *end = find_tag_end(tag);
        if (!end || depth > MAX_DEPTH || (tag[1] == '/' && depth == 0)) {
            return refuse(reader, "this is not well-formed XML", error);
        }
        reader->at = end + 1;
        if (tag[1] == '/') {
            buf_put(&parent->tail, lead, (size_t)(tag - lead));
            return true;
        }
        struct xml *child = *place = new_xml(XML_ELEMENT, parent, reader->path);
        if (!child) {
            return error_no_memory(error);
        }
        child->line = reader->line;
        child->is_empty = end[-1] == '/';
        buf_put(&child->lead, lead, (size_t)(tag - lead));
        buf_put(&child->name, tag + 1, strcspn(tag + 1, SPACE "/>"));
        buf_put(&child->tag, tag, (size_t)(end - tag) - child->is_empty);
        if (!child->is_empty && !read_children(reader, child, depth + 1, error)) {
            return false;
        }
    }
}

static bool read_file(struct xml *file, const char *path, struct error *error) {
    struct buf text = {0};
    bool ok = file_read(path, MAX_FILE_BYTES, &text, error);
    if (ok) {
        const char *start = buf_text(&text);
        struct reader reader = {.path = path, .at = start, .counted = start, .line = 1};
        ok = read_children(&reader, file, 0, error);
        if (ok && !file->child) {
            ok = refuse(&reader, "there is no XML element", error);
        }
    }
    buf_free(&text);
    return ok;
}

struct xml *xml_read(const char *path, struct error *error) {
    struct xml *file = new_xml(XML_FILE, NULL, path);
    if (!file) {
        error_no_memory(error);
        return NULL;
    }
    if (!read_file(file, path, error)) {
        xml_free(file);
        return NULL;
    }
    return file;
}

void xml_free(struct xml *xml) {
    if (!xml) {
        return;
    }
    while (xml->child) {
        struct xml *child = xml->child;
        xml->child = child->next;
        xml_free(child);
    }
    buf_free(&xml->name);
    buf_free(&xml->lead);
    buf_free(&xml->tag);
    buf_free(&xml->original);
    buf_free(&xml->tail);
    buf_free(&xml->path);
    free(xml);
}

static void append(struct buf *out, const struct buf *part) {
    out->failed |= part->failed;
    if (part->size > 0) {
        buf_put(out, part->data, part->size);
    }
}

static void put_element(struct buf *out, struct xml *element) {
    append(out, &element->tag);
    if (element->is_empty) {
        buf_puts(out, "/>");
        return;
    }
    buf_puts(out, ">");
    xml_put(out, element);
    buf_puts(out, "</");
    append(out, &element->name);
    buf_puts(out, ">");
}

void xml_put(struct buf *out, struct xml *file) {
    for (struct xml *child = file->child; child; child = child->next) {
        append(out, &child->lead);
        if (child->kind == XML_ELEMENT) {
            put_element(out, child);
        }
    }
    append(out, &file->tail);
}

static bool is_space(uint8_t byte) {
    return byte != 0 && strchr(SPACE, byte) != NULL;
}

void xml_put_tag(struct buf *out, const struct xml *element, bool as_it_was) {
    const struct buf *tag = as_it_was ? &element->original : &element->tag;
    for (size_t i = 0; i < tag->size; i++) {
        if (!is_space(tag->data[i])) {
            buf_put_u8(out, tag->data[i]);
        } else if (i + 1 < tag->size && !is_space(tag->data[i + 1])) {
            buf_puts(out, " ");
        }
    }
    buf_puts(out, element->is_empty || (as_it_was && element->was_empty) ? "/>" : ">");
}

bool xml_is(const struct xml *xml, const char *name) {
    return xml && xml->kind == XML_ELEMENT && xml->name.size > 0 &&
           xml->name.size == strlen(name) && memcmp(xml->name.data, name, xml->name.size) == 0;
}

struct xml *xml_following(const struct xml *xml) {
    if (xml->child) {
        return xml->child;
    }
    while (xml && !xml->next) {
        xml = xml->parent;
    }
    return xml ? xml->next : NULL;
}

/* Appends the line break and the indent that stand before it, if it begins a line. */
static void put_indent(struct buf *out, struct xml *xml) {
    const char *line = strrchr(buf_text(&xml->lead), '\n');
    if (line) {
        buf_put(out, line, strspn(line, SPACE));
    }
}

struct xml *xml_add(struct xml *parent, const char *name) {
    struct xml *child = new_xml(XML_ELEMENT, parent, buf_text(&parent->path));
    if (!child) {
        return NULL;
    }
    if (parent->child) {
        put_indent(&child->lead, parent->child);
    }
    buf_puts(&child->name, name);
    buf_printf(&child->tag, "<%s", name);
    child->line = parent->line;
    child->is_empty = child->is_edited = true;
    child->next = parent->child;
    parent->child = child;
    if (parent->is_empty && !parent->is_edited) {
        append(&parent->original, &parent->tag);
        parent->is_edited = true;
    }
    parent->was_empty |= parent->is_empty;
    parent->is_empty = false;
    return child;
}

struct xml *xml_child(struct xml *parent, const char *name) {
    for (struct xml *child = parent->child; child; child = child->next) {
        if (xml_is(child, name)) {
            return child;
        }
    }
    return xml_add(parent, name);
}

/* Text that is more than space, from its first comment on. */
static void append_comments(struct buf *out, struct buf *text) {
    const char *comment = strstr(buf_text(text), "<!--");
    if (comment) {
        buf_puts(out, comment);
    }
}

void xml_inline(struct xml *element, struct xml *file) {
    assert(file->kind == XML_FILE);
    struct xml *root = file->child;
    element->kind = XML_TEXT;
    append_comments(&element->lead, &root->lead);
    append_comments(&element->lead, &root->tail);
    struct xml **end = &root->child;
    for (; *end; end = &(*end)->next) {
        (*end)->parent = element->parent;
    }
    *end = element->next;
    element->next = root->child;
    root->child = NULL;
    xml_free(file);
}

/* Offsets in a start tag: of the space before an attribute, and of its value within the quotes. */
struct span {
    size_t start;
    size_t value;
    size_t value_end;
};

static bool find_attribute(const struct xml *element, const char *name, struct span *out) {
    const uint8_t *text = element->tag.data;
    size_t size = element->tag.size;
    for (size_t at = 1 + element->name.size; at < size; at = out->value_end + 1) {
        out->start = at;
        while (at < size && is_space(text[at])) {
            at++;
        }
        size_t key = at;
        while (at < size && text[at] != '=' && !is_space(text[at])) {
            at++;
        }
        bool matches = at - key == strlen(name) && memcmp(text + key, name, at - key) == 0;
        while (at < size && text[at] != '"' && text[at] != '\'') {
            at++;
        }
        const uint8_t *quote = at < size ? memchr(text + at + 1, text[at], size - at - 1) : NULL;
        if (!quote) {
            return false;
        }
        out->value = at + 1;
        out->value_end = (size_t)(quote - text);
        if (matches) {
            return true;
        }
    }
    return false;
}

static void put_utf8(struct buf *out, uint32_t code) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_put_u8(out, (uint8_t)(leads[more] | code >> 6 * more));
    while (more-- > 0) {
        buf_put_u8(out, (uint8_t)(0x80 | (code >> 6 * more & 0x3F)));
    }
}

/* Appends what `text` begins with, and returns how long that is. A quote ends the text. */
static size_t put_unescaped(struct buf *out, const char *text) {
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (starts_with(text, entities[i].escaped)) {
            buf_put(out, &entities[i].plain, 1);
            return strlen(entities[i].escaped);
        }
    }
    if (starts_with(text, "&#")) {
        bool is_hex = text[2] == 'x';
        char *end;
        unsigned long code = strtoul(text + 2 + is_hex, &end, is_hex ? 16 : 10);
        if (*end == ';' && code > 0 && code <= 0x10FFFF) {
            put_utf8(out, (uint32_t)code);
            return (size_t)(end - text) + 1;
        }
    }
    buf_put(out, text, 1);
    return 1;
}

bool xml_get(const struct xml *element, const char *name, struct buf *value) {
    struct span span;
    if (!find_attribute(element, name, &span)) {
        return false;
    }
    buf_clear(value);
    for (size_t at = span.value; at < span.value_end;) {
        at += put_unescaped(value, (const char *)element->tag.data + at);
    }
    return true;
}

static void put_escaped(struct buf *out, const char *text) {
    for (; *text; text++) {
        size_t i = 0;
        while (i < COUNT_OF(entities) && entities[i].plain != *text) {
            i++;
        }
        if (i < COUNT_OF(entities)) {
            buf_puts(out, entities[i].escaped);
        } else {
            buf_put(out, text, 1);
        }
    }
}

void xml_set(struct xml *element, const char *name, const char *value) {
    struct buf old = element->tag;
    struct span span;
    bool has_it = find_attribute(element, name, &span);
    if (old.failed || (!has_it && !value)) {
        return;
    }
    struct buf tag = {0};
    size_t rest = old.size;
    if (!value) {
        buf_put(&tag, old.data, span.start);
        rest = span.value_end + 1;
    } else if (has_it) {
        buf_put(&tag, old.data, span.value);
        put_escaped(&tag, value);
        rest = span.value_end;
    } else {
        while (is_space(old.data[rest - 1])) {
            rest--;
        }
        buf_put(&tag, old.data, rest);
        buf_printf(&tag, " %s=\"", name);
        put_escaped(&tag, value);
        buf_puts(&tag, "\"");
    }
    buf_put(&tag, old.data + rest, old.size - rest);
    element->tag = tag;
    if (element->is_edited) {
        buf_free(&old);
    } else {
        element->original = old;
        element->is_edited = true;
    }
}
