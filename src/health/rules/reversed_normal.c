/*
 * The reversed-normal rule, which raises TUNNEL. Once two parts have passed each other's middle,
 * the engine pushes them out on the far side, so their normal turns round between two checks.
 */
#include "health/judge/check.h"

/* Two unit normals whose dot product is below this are reversed: over 154 degrees apart. */
#define REVERSED_DOT (-0.9)

void check_note_normal(struct check *check, uint32_t index, const uint8_t *record,
                       const uint8_t *details) {
    struct scratch *scratch = &check->judge->scratch;
    struct deep_pair *deep = &scratch->deep_pairs[index];
    struct deep_normal *noted = &scratch->normals[check->normal_count];
    struct contact contact;
    contact_unpack(record, details, &contact);
    if (contact.a == contact.b ||
        !direction_of(contact.normal, contact.a < contact.b ? 1 : -1, noted->normal)) {
        return;
    }
    noted->deep_pair = index;
    check->normal_count++;
    if (-contact.dist_m > deep->normal_depth_m) {
        deep->normal_depth_m = -contact.dist_m;
        memcpy(deep->normal, noted->normal, sizeof deep->normal);
    }
}

void check_drop_opposed_normals(struct check *check) {
    struct scratch *scratch = &check->judge->scratch;
    for (size_t i = 0; i < check->normal_count; i++) {
        struct deep_pair *deep = &scratch->deep_pairs[scratch->normals[i].deep_pair];
        if (dot(deep->normal, scratch->normals[i].normal) < 0) {
            memset(deep->normal, 0, sizeof deep->normal);
        }
    }
}

void check_reversed_normal(struct check *check, const struct deep_pair *deep,
                           const struct clock *before) {
    double normal_before[3] = {before->normal[0], before->normal[1], before->normal[2]};
    /* Over missing frames the parts may have gone round each other. */
    if (check->met & FLAG_BIT(FLAG_DATA_GAP) || dot(normal_before, deep->normal) >= REVERSED_DOT) {
        return;
    }
    check_flag_deep_pair(check, deep, FLAG_TUNNEL);
    if (check_hit(check, FLAG_TUNNEL, deep->deepest.pair, deep->deepest.depth_m)) {
        check->hits[FLAG_TUNNEL].overlap = deep->deepest;
        check->hits[FLAG_TUNNEL].rule = RULE_REVERSED_NORMAL;
    }
}
