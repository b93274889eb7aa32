/* Pairs that stay in the gap band, and pairs that stay overlapped. */
#include "inspect/findings/detectors.h"

#include "inspect/bands.h"
#include "inspect/words.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>

/* A part that merely flies through a gap band, even one of 30 cm, is out of it sooner than this. */
#define LONG_STAY_S 0.5

/* How long one pair has been in the state that is being counted. */
struct stay {
    uint32_t world;
    int a;
    int b;
    uint64_t end;     /* the number of the frame after its latest */
    uint64_t frames;  /* in a row, up to that one */
    uint64_t longest; /* likewise, at any time */
    double dist_m;    /* as the longest ended */
};

/* NULL past the last. It goes stale when a record is added. */
static struct stay *stay_at(const struct lasting_contacts *contacts, size_t index) {
    if (index >= contacts->records.size / sizeof(struct stay)) {
        return NULL;
    }
    return (struct stay *)contacts->records.data + index;
}

static uint64_t stay_key(const struct observation *frame, const struct touch *touch) {
    _Static_assert(PARTS_MAX <= 1 << 20, "each geom has 20 bits of the key");
    return (uint64_t)frame->world << 40 | (uint64_t)touch->a << 20 | (uint64_t)touch->b;
}

static struct stay *find_stay(const struct lasting_contacts *contacts,
                              const struct observation *frame, const struct touch *touch) {
    return stay_at(contacts, table_get(&contacts->by_pair, stay_key(frame, touch)));
}

static void extend_stay(struct lasting_contacts *contacts, struct inspection *inspection,
                        const struct observation *frame, const struct touch *touch) {
    struct stay *stay = find_stay(contacts, frame, touch);
    if (!stay) {
        uint32_t index = (uint32_t)(contacts->records.size / sizeof *stay);
        struct stay fresh = {.world = frame->world, .a = touch->a, .b = touch->b};
        buf_put(&contacts->records, &fresh, sizeof fresh);
        stay = stay_at(contacts, index);
        if (!stay || !table_put(&contacts->by_pair, stay_key(frame, touch), index)) {
            inspection->failed = true;
            return;
        }
    }
    if (stay->end < frame->number) {
        stay->frames = 0;
    }
    /* Two explicit pairs of the same geoms can give two touches in one frame. */
    if (stay->end <= frame->number) {
        stay->frames++;
        stay->end = frame->number + 1;
    }
    if (stay->frames >= stay->longest) {
        stay->longest = stay->frames;
        stay->dist_m = touch->dist_m;
    }
}

void overlaps_carry_sleepers(struct lasting_contacts *overlaps, const struct scene *scene,
                             const struct observation *frame) {
    if (!scene_enables(scene, scene->engine->enable_sleep)) {
        return;
    }
    struct stay *stay;
    for (size_t i = 0; (stay = stay_at(overlaps, i)); i++) {
        if (stay->world == frame->world && stay->end == frame->number &&
            (geom_is_asleep(scene, frame->data, stay->a) ||
             geom_is_asleep(scene, frame->data, stay->b))) {
            stay->end++;
            stay->frames++;
        }
    }
}

void lasting_contacts_free(struct lasting_contacts *contacts) {
    buf_free(&contacts->records);
    table_free(&contacts->by_pair);
}

/* A static geom is named second. */
static void order_geoms(const struct scene *scene, const struct stay *stay, int *a, int *b) {
    *a = stay->a;
    *b = stay->b;
    if (!geom_has_dofs(scene, stay->a)) {
        *a = stay->b;
        *b = stay->a;
    }
}

/* ---- inactive_contact ---- */

void inactive_contacts_observe(struct lasting_contacts *inactive, struct inspection *inspection,
                               const struct observation *frame, const struct touch *touch) {
    if (touch->in_gap_band) {
        extend_stay(inactive, inspection, frame, touch);
    }
}

/* An adhesion actuator pulls through such records, which is what the gap band is for. */
static bool has_adhesion_actuator(const struct scene *scene, int geom) {
    for (int i = 0; (size_t)i < scene->details.actuator_trntype.rows; i++) {
        if (int_at(&scene->details.actuator_trntype, i) == ENGINE_TRANSMISSION_BODY &&
            int_at(&scene->details.actuator_trnid, i) == geom_body(scene, geom)) {
            return true;
        }
    }
    return false;
}

static void report_inactive(const struct stay *stay, struct finding_groups *groups) {
    const struct scene *scene = groups->scene;
    int a;
    int b;
    order_geoms(scene, stay, &a, &b);
    struct bands bands =
        bands_of(scene, a, b, scene_find_pair(scene, a, b, 0), scene->engine->release);
    /* Parts that exactly touch have such a record too, though they have no gap band. */
    if (bands.detection_m <= bands.activation_m) {
        return;
    }
    double cause[] = {bands.pair >= 0, bands.margin_m, bands.gap_m};
    const char *whose = bands.pair >= 0 ? "their <pair>" : "the geoms";
    finding_groups_add(
        groups, FINDING_INACTIVE_CONTACT, hash_bytes(cause, sizeof cause), a, b,
        "%s and %s had a contact record without force for %.3g s: at %s mm they are in the "
        "gap band, from %s to %s mm. Count only contacts with efc_address >= 0, or take the "
        "gap off %s.",
        geom_name(scene, a), geom_name(scene, b),
        (double)stay->longest * real_at(&scene->model.timestep, 0), millimetres(stay->dist_m).text,
        millimetres(bands.activation_m).text, millimetres(bands.detection_m).text, whose);
}

void inactive_contacts_report(const struct lasting_contacts *inactive,
                              const struct inspection *inspection, struct finding_groups *groups) {
    const struct scene *scene = groups->scene;
    const struct stay *stay;
    for (size_t i = 0; (stay = stay_at(inactive, i)); i++) {
        bool stayed = stay->longest == inspection->frame_counts[stay->world] ||
                      (double)stay->longest * real_at(&scene->model.timestep, 0) >= LONG_STAY_S;
        if (stayed && !has_adhesion_actuator(scene, stay->a) &&
            !has_adhesion_actuator(scene, stay->b)) {
            report_inactive(stay, groups);
        }
    }
}

/* ---- permanent_overlap ---- */

void overlaps_observe(struct lasting_contacts *overlaps, struct inspection *inspection,
                      const struct observation *frame, const struct touch *touch) {
    if (touch->dist_m < 0 && (frame->number == 0 || find_stay(overlaps, frame, touch)) &&
        -touch->dist_m > inspection_warn_m(inspection, touch->a, touch->b)) {
        extend_stay(overlaps, inspection, frame, touch);
    }
}

/* Copies of one robot have bodies whose names differ only by a number. */
static uint64_t hash_without_digits(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++) {
        if (!isdigit((unsigned char)*name)) {
            hash = 131 * hash + (unsigned char)*name;
        }
    }
    return hash;
}

uint64_t overlap_cause(const struct scene *scene, int a, int b) {
    return hash_without_digits(geom_body_name(scene, a)) +
           hash_without_digits(geom_body_name(scene, b));
}

void overlap_put_fix(struct buf *out, const struct scene *scene, int a, int b) {
    buf_puts(out, "Reshape one of them, or ");
    if (scene_find_pair(scene, a, b, 0) >= 0) {
        buf_puts(out, "remove their <pair>.");
        return;
    }
    words_put_new_exclude(out, scene, a, b);
    buf_puts(out, ".");
    if (scene->filter.geoms[b].weld == 0 && scene->filter.geoms[a].parent_weld == 0) {
        buf_puts(out, " A parent that is fixed to the world does collide with its children.");
    }
}

static void report_overlap(const struct stay *stay, struct finding_groups *groups) {
    const struct scene *scene = groups->scene;
    int a;
    int b;
    order_geoms(scene, stay, &a, &b);
    struct buf fix = {0};
    overlap_put_fix(&fix, scene, a, b);
    finding_groups_add(
        groups, FINDING_PERMANENT_OVERLAP, overlap_cause(scene, a, b), a, b,
        "%s stayed in %s from the first frame to the last, %s mm deep, and their joints "
        "cannot part them, so the contact only acts as a brake. %s",
        geom_name(scene, a), geom_name(scene, b), millimetres(-stay->dist_m).text, buf_text(&fix));
    groups->failed |= fix.failed;
    buf_free(&fix);
}

void overlaps_report(const struct lasting_contacts *overlaps, struct inspection *inspection,
                     struct finding_groups *groups) {
    struct table tried = {0};
    const struct stay *stay;
    for (size_t i = 0; (stay = stay_at(overlaps, i)); i++) {
        uint64_t pair = unordered_key(stay->a, stay->b);
        assert(stay->frames <= inspection->frame_counts[stay->world]);
        if (stay->frames != inspection->frame_counts[stay->world] ||
            table_get(&tried, pair) != TABLE_NONE) {
            continue;
        }
        inspection->failed |= !table_put(&tried, pair, 0);
        if (!joints_can_part(&inspection->scene, stay->a, stay->b)) {
            report_overlap(stay, groups);
        }
    }
    table_free(&tried);
}
