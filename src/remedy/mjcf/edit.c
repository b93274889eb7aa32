/*
 * Names do not lead from a compiled model back to its text: elements may have none, or be
 * replicated, attached with a prefix, or fused. So each element of the text is marked with a solref
 * of its own, and the compiler shows where each mark ends up.
 */
#include "remedy/mjcf/edit.h"

#include "base/text.h"
#include "remedy/spelling.h"

#include <assert.h>
#include <math.h>

/* A mark is so near to the default solref that the compiler's own simulations do not notice. */
#define MARK_TIME_S 0.02
#define MARK_UNIT_S 1e-10
#define MARK_DAMPING 1.0000625

static bool holds_parts(const struct xml *xml) {
    return xml_is(xml, "body") || xml_is(xml, "worldbody") || xml_is(xml, "frame") ||
           xml_is(xml, "replicate") || xml_is(xml, "composite");
}

/* ELEMENT_KIND_COUNT for what is none of the model's elements. */
static enum element_kind kind_of(const struct xml *xml) {
    if (xml->kind != XML_ELEMENT) {
        return ELEMENT_KIND_COUNT;
    }
    if (xml_is(xml, "geom") && holds_parts(xml->parent)) {
        return ELEMENT_GEOM;
    }
    if (xml_is(xml, "joint") && holds_parts(xml->parent)) {
        return ELEMENT_JOINT;
    }
    if (xml_is(xml, "flexcomp") || (xml_is(xml, "flex") && xml_is(xml->parent, "deformable"))) {
        return ELEMENT_FLEX;
    }
    if (xml_is(xml, "pair") && xml_is(xml->parent, "contact")) {
        return ELEMENT_PAIR;
    }
    return xml_is(xml->parent, "equality") ? ELEMENT_EQUALITY : ELEMENT_KIND_COUNT;
}

/* The first element after `xml` that can be marked. */
static struct xml *next_markable(struct xml *xml) {
    do {
        xml = xml_following(xml);
    } while (xml && kind_of(xml) == ELEMENT_KIND_COUNT);
    return xml;
}

/* A flex has its softness in a child. */
static bool set_on(struct xml *xml, const struct change *change, struct error *error) {
    if (xml && kind_of(xml) == ELEMENT_FLEX) {
        xml = xml_child(xml, "contact");
    }
    if (!xml) {
        return error_no_memory(error);
    }
    struct buf value = {0};
    change_put_value(&value, change, change->after);
    xml_set(xml, change_attribute(change), buf_text(&value));
    bool ok = buf_check(&value, error);
    buf_free(&value);
    return ok;
}

static bool compile_marked(const char *path, const struct loader *loader, struct loaded_model *out,
                           struct error *error) {
    struct xml *mjcf = mjcf_read(path, error);
    if (!mjcf) {
        return false;
    }
    bool ok = true;
    double number = 0;
    for (struct xml *xml = next_markable(mjcf); ok && xml; xml = next_markable(xml)) {
        struct change mark = {.kind = CHANGE_SOLREF, .element.kind = kind_of(xml)};
        mark.after[0] = MARK_TIME_S + MARK_UNIT_S * number++;
        mark.after[1] = MARK_DAMPING;
        ok = set_on(xml, &mark, error);
    }
    if (ok) {
        ok = mjcf_compile(mjcf, loader, out, error);
    }
    xml_free(mjcf);
    return ok;
}

static struct xml *find_marked(struct xml *mjcf, const struct loaded_model *marked,
                               struct element element) {
    const struct array *solref = element_array(marked, element.kind, CHANGE_SOLREF);
    if (element.id >= solref->rows || array_real(solref, 0, element.id, 1) != MARK_DAMPING) {
        return NULL;
    }
    long number = lround((array_real(solref, 0, element.id, 0) - MARK_TIME_S) / MARK_UNIT_S);
    struct xml *xml = next_markable(mjcf);
    for (; xml && number > 0; number--) {
        xml = next_markable(xml);
    }
    return xml && kind_of(xml) == element.kind ? xml : NULL;
}

bool mjcf_locate(struct xml *mjcf, const struct loaded_model *model, const struct element *elements,
                 size_t count, struct xml **out, struct error *error) {
    struct loaded_model marked = {0};
    if (count > 0 && !compile_marked(buf_text(&mjcf->path), model->loader, &marked, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        out[i] = find_marked(mjcf, &marked, elements[i]);
    }
    loaded_model_free(&marked);
    return true;
}

/* A section may be repeated. The last that has the attribute counts, or else any will do. */
static struct xml *find_section(struct xml *root, const char *name, const char *child,
                                const char *attribute) {
    struct buf value = {0};
    struct xml *found = NULL;
    for (struct xml *section = root->child; section; section = section->next) {
        if (!xml_is(section, name)) {
            continue;
        }
        if (!child && xml_get(section, attribute, &value)) {
            found = section;
        }
        for (struct xml *xml = section->child; child && xml; xml = xml->next) {
            if (xml_is(xml, child) && xml_get(xml, attribute, &value)) {
                found = xml;
            }
        }
    }
    buf_free(&value);
    if (found) {
        return found;
    }
    found = xml_child(root, name);
    return found && child ? xml_child(found, child) : found;
}

static struct xml *place_of_setting(struct xml *root, const struct change *change) {
    const char *tag = change_tag(change);
    if (strcmp(tag, "flag") == 0) {
        return find_section(root, "option", tag, change_attribute(change));
    }
    /* MuJoCo refuses `memory` beside the older ways to say it. */
    for (struct xml *xml = root->child; strcmp(tag, "size") == 0 && xml; xml = xml->next) {
        if (xml_is(xml, "size")) {
            xml_set(xml, "njmax", NULL);
            xml_set(xml, "nstack", NULL);
        }
    }
    return find_section(root, tag, NULL, change_attribute(change));
}

static bool has_own_place(const struct change *change) {
    return change->kind != CHANGE_SETTING && change->element.kind != ELEMENT_OVERRIDE;
}

bool mjcf_apply(struct xml *mjcf, const struct loaded_model *model, const struct tuning *tuning,
                struct error *error) {
    struct element elements[2 * TUNING_MAX_ELEMENTS];
    struct xml *places[COUNT_OF(elements)];
    size_t count = 0;
    struct change change;
    for (size_t cursor = 0; tuning_next_change(tuning, model, &cursor, &change);) {
        if (has_own_place(&change)) {
            elements[count++] = change.element;
        }
    }
    if (!mjcf_locate(mjcf, model, elements, count, places, error)) {
        return false;
    }
    size_t used = 0;
    for (size_t cursor = 0; tuning_next_change(tuning, model, &cursor, &change);) {
        struct xml *place;
        if (has_own_place(&change)) {
            assert(used < count);
            place = places[used++];
        } else {
            place = place_of_setting(mjcf->child, &change);
        }
        if (!place) {
            return error_set(error, ERROR_BAD_FILE, "the MJCF has no element for a %s to change",
                             change_tag(&change));
        }
        if (!set_on(place, &change, error)) {
            return false;
        }
    }
    return true;
}

static void put_line(struct buf *out, const struct xml *xml, bool as_it_was) {
    buf_puts(out, as_it_was ? "- " : "+ ");
    xml_put_tag(out, xml, as_it_was);
    buf_puts(out, "\n");
}

void mjcf_put_diff(struct buf *out, struct xml *mjcf) {
    for (struct xml *xml = mjcf; xml; xml = xml_following(xml)) {
        if (!xml->is_edited) {
            continue;
        }
        bool is_added = xml->original.size == 0;
        if (!is_added || !xml->parent->is_edited) {
            buf_puts(out, "@@ ");
            text_put_printable(out, buf_text(&xml->path));
            buf_printf(out, ":%d", xml->line);
            if (is_added) {
                buf_printf(out, ", inside <%s>", buf_text(&xml->parent->name));
            }
            buf_puts(out, "\n");
        }
        if (!is_added) {
            put_line(out, xml, true);
        }
        put_line(out, xml, false);
        if (is_added && !xml->next && xml->parent->was_empty) {
            buf_printf(out, "+ </%s>\n", buf_text(&xml->parent->name));
        }
    }
}
