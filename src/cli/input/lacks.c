#include "cli/input/lacks.h"

#include "health/finding_kind.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void note_overlap(struct lacks *lacks, const struct contact *contact) {
    const struct parts *parts = judge_parts(lacks->chosen);
    struct pair_rule rule = parts_rule(parts, contact->a, contact->b);
    double thickness_m = contact->fields & CONTACT_THICKNESS ? contact->thickness_m : NAN;
    if (rule.thin_part && isnan(thickness_m) && isinf(rule.thickness_m)) {
        lacks->without_thickness++;
    }
    if (!(contact->fields & CONTACT_NORMAL) &&
        -contact->dist_m > parts_limit_m(parts, contact->a, contact->b, thickness_m)) {
        lacks->without_normal++;
    }
    if (!(contact->fields & CONTACT_CLOSING)) {
        lacks->without_speed++;
    }
}

void lacks_note_frame(struct lacks *lacks, const struct frame *frame) {
    const uint8_t *details = frame->details;
    for (uint32_t i = 0; i < frame->contact_count; i++) {
        struct contact contact;
        details = contact_unpack(frame_record(frame, i), details, &contact);
        if (contact.dist_m < 0 && isfinite(contact.dist_m)) {
            note_overlap(lacks, &contact);
        }
    }
    for (uint32_t i = 0; i < frame->fit_count; i++) {
        lacks->fits_read |= UINT64_C(1) << frame->fits[i].fit;
    }
}

struct listing {
    const struct lacks *lacks;
    const struct policy *recorded;
    const struct policy *chosen;
    struct findings *out;
    bool failed;
};

PRINTF_LIKE(3) static void add(struct listing *listing, const char *what, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct finding finding = {
        .code = finding_codes[FINDING_RECORDING_LACKS], .a = what, .message = message, .count = 1};
    listing->failed |= !findings_add(listing->out, &finding);
}

static bool is_newly_judged(const struct listing *listing, enum flag flag) {
    return listing->recorded->ignore & ~listing->chosen->ignore & FLAG_BIT(flag);
}

static void list_contact_fields(struct listing *listing) {
    const struct lacks *lacks = listing->lacks;
    if (lacks->without_thickness) {
        add(listing, "thicknesses",
            "the recording has no thickness for %" PRIu64 " of its contacts or their parts, so %s",
            lacks->without_thickness,
            isinf(listing->chosen->limit_m) ? "this policy holds them to no depth at all"
                                            : "they are held to limit_m alone");
    }
    if (lacks->without_normal) {
        add(listing, "normals",
            "the recording has no normal for %" PRIu64 " of the contacts that are past this "
            "policy's limit, so a TUNNEL that shows only as a reversed normal is missed",
            lacks->without_normal);
    }
    if (lacks->without_speed && is_newly_judged(listing, FLAG_FAST_CONTACT)) {
        add(listing, "closing speeds",
            "the recording has no closing speed for %" PRIu64 " of its contacts, so FAST_CONTACT "
            "may be missed",
            lacks->without_speed);
    }
}

static void list_fits(struct listing *listing) {
    struct buf names = {0};
    for (uint32_t i = 0; i < listing->chosen->fit_count; i++) {
        if (!(listing->lacks->fits_read >> i & 1) && names.size < NAME_MAX_BYTES / 2) {
            buf_printf(&names, "%s\"%s\"", names.size ? ", " : "", listing->chosen->fits[i].name);
        }
    }
    if (names.size) {
        add(listing, "fit readings",
            "the recording has no fit readings for %s, so FIT_WARN and FIT_FAIL are not judged "
            "there",
            buf_text(&names));
    }
    buf_free(&names);
}

static void list_readings(struct listing *listing) {
    struct buf names = {0};
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        if (policy_lowest_threshold(listing->chosen, i) <
            policy_lowest_threshold(listing->recorded, i)) {
            buf_printf(&names, "%s%s", names.size ? ", " : "", measure_info[i].name);
        }
    }
    if (names.size) {
        add(listing, "readings",
            "readings of %s that the recorded policy ignored or took for healthy may have been "
            "left out, and this policy's threshold is lower",
            buf_text(&names));
    }
    buf_free(&names);
    if (is_newly_judged(listing, FLAG_BAD_CONTROL)) {
        add(listing, "controls",
            "the recorded policy ignored BAD_CONTROL, so controls may not have been checked");
    }
}

static void list_cloth(struct listing *listing) {
    const struct parts *parts = judge_parts(listing->lacks->chosen);
    bool has_cloth = false;
    for (uint32_t i = 0; i < parts_count(parts); i++) {
        has_cloth |= parts_at(parts, i)->kind == PART_FLEX;
    }
    if (has_cloth && listing->recorded->flex_fails != listing->chosen->flex_fails) {
        add(listing, "cloth crossings",
            "the two policies differ in flex_fails, and what went through a cloth stays %s, as it "
            "was recorded",
            listing->recorded->flex_fails ? "TUNNEL" : "a deep contact");
    }
}

/* Whether a contact that was quiet as recorded could raise a flag now. */
static bool may_be_stricter(const struct policy *chosen, const struct policy *recorded) {
    return chosen->warn_m < recorded->warn_m || chosen->limit_m < recorded->limit_m ||
           chosen->thin_part > recorded->thin_part || chosen->trust_soft < recorded->trust_soft ||
           recorded->ignore & ~chosen->ignore || chosen->override_count || recorded->override_count;
}

static void list_frames(struct listing *listing) {
    const struct lacks *lacks = listing->lacks;
    if (lacks->quiet_steps && may_be_stricter(listing->chosen, listing->recorded)) {
        add(listing, "quiet stretches",
            "for %" PRIu64 " steps in quiet stretches the recording has only the deepest depth, "
            "which is judged as that of the stretch's deepest pair; other pairs are not judged",
            lacks->quiet_steps);
    }
    if (lacks->frozen_episodes) {
        add(listing, "frames after a freeze",
            "the recorded policy froze %" PRIu64 " of the episodes where this one would have gone "
            "on, so the recording has no frames after that",
            lacks->frozen_episodes);
    }
    if (lacks->lost_frames) {
        add(listing, "frames in gaps",
            "in place of %" PRIu64 " frames the recording has a gap with the old verdicts, which "
            "cannot be judged again; those episodes read DATA_GAP",
            lacks->lost_frames);
    }
}

bool lacks_list(const struct lacks *lacks, struct findings *out) {
    struct listing listing = {lacks, judge_policy(lacks->recorded), judge_policy(lacks->chosen),
                              out, false};
    list_contact_fields(&listing);
    list_fits(&listing);
    list_readings(&listing);
    list_cloth(&listing);
    list_frames(&listing);
    return !listing.failed;
}
