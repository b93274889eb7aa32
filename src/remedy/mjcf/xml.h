/*
 * An XML file as a tree that is written back byte for byte, apart from what was edited. It is for
 * files that MuJoCo has already accepted, so it is as lenient as MuJoCo's own parser: a conforming
 * one refuses many a real model, and none tells where an attribute stands in the text.
 *
 * An element owns its children. Lack of memory in an edit shows when the tree is written.
 */
#pragma once

#include "base/buf.h"

enum xml_kind {
    XML_ELEMENT,
    XML_FILE, /* its one child is the root. As a child of an element, it is not written with it. */
    XML_TEXT, /* only its `lead` is written */
};

struct xml {
    enum xml_kind kind;
    struct buf name;
    struct buf lead;     /* the space and comments before it */
    struct buf tag;      /* its start tag, from "<" up to but without "/>" or ">" */
    struct buf original; /* what `tag` was before the first edit */
    struct buf tail;     /* the space and comments after its last child */
    struct buf path;     /* of the file that it is from */
    int line;
    bool is_empty;  /* it is written as <name/> */
    bool was_empty; /* it was, until it was given a child */
    bool is_edited;
    struct xml *parent;
    struct xml *child;
    struct xml *next;
};

/* Gives an XML_FILE. Errors (ERROR_BAD_FILE) name the file and the line. */
struct xml *xml_read(const char *path, struct error *error);
/* Frees it and its children, and leaves its siblings. NULL is allowed. */
void xml_free(struct xml *xml);
/* Appends the text of an XML_FILE. */
void xml_put(struct buf *out, struct xml *file);
/* Appends its start tag on one line, as it is or as it was before any edit. */
void xml_put_tag(struct buf *out, const struct xml *element, bool as_it_was);

/* Whether it is an element of this name. NULL is not. */
bool xml_is(const struct xml *xml, const char *name);
/* The next in the order of the text, children first; NULL after the last. */
struct xml *xml_following(const struct xml *xml);
/* Its first child of this name, which is added if there is none. NULL without memory. */
struct xml *xml_child(struct xml *parent, const char *name);
/* A new first child. NULL without memory. */
struct xml *xml_add(struct xml *parent, const char *name);
/* Puts the children of a file's root in the place of `element`, and frees the file. */
void xml_inline(struct xml *element, struct xml *file);

/* Replaces what `value` holds with the attribute, unescaped. False if there is none. */
bool xml_get(const struct xml *element, const char *name, struct buf *value);
/* A NULL value removes the attribute. */
void xml_set(struct xml *element, const char *name, const char *value);
