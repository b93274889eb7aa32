/* The contacts that a clip shows: those kept of earlier steps, and those of its last. */
#include "collect/clip/draft.h"

#include <assert.h>
#include <math.h>

/* For the logs of all a run's worlds together, though each has room for a few steps. */
#define LOG_BYTES ((size_t)64 << 20)
#define LEAST_LOGGED_STEPS 8

struct choice {
    const struct clip_frame *frame;
    const struct clip_draft *draft; /* or NULL, while it is not known who is at fault */
    uint32_t rows[LAST_STEP_CONTACTS];
    double ranks[LAST_STEP_CONTACTS];
    struct clip_contact *out;
    uint32_t count;
};

static bool is_at_fault(const struct clip_draft *draft, uint32_t model_part) {
    uint32_t part = draft_clip_part(draft, model_part);
    return part != PART_NONE && draft->clip.parts[part].side != CLIP_BYSTANDER;
}

/* Contacts of the parts at fault come first, and then the deepest. */
static double rank_of(const struct choice *choice, const simhealth_contact *contact) {
    double rank = -contact->dist_m;
    if (choice->draft) {
        rank +=
            1e3 * (is_at_fault(choice->draft, contact->a) + is_at_fault(choice->draft, contact->b));
    }
    return rank;
}

static void choose(struct choice *choice, uint32_t most) {
    const struct buf *all = &choice->frame->collector->contacts;
    const simhealth_contact *contacts = (const simhealth_contact *)all->data;
    for (uint32_t row = 0; row < all->size / sizeof *contacts; row++) {
        double rank = rank_of(choice, &contacts[row]);
        if (choice->count < most) {
            choice->count++;
        } else if (!(rank > choice->ranks[most - 1])) {
            continue;
        }
        uint32_t at = choice->count - 1;
        for (; at > 0 && choice->ranks[at - 1] < rank; at--) {
            choice->ranks[at] = choice->ranks[at - 1];
            choice->rows[at] = choice->rows[at - 1];
        }
        choice->ranks[at] = rank;
        choice->rows[at] = row;
    }
}

/* Those after the snapshot's contacts are the collector's own, and have what is known already. */
static struct clip_contact describe(const struct clip_frame *frame, uint32_t row) {
    const simhealth_contact *contact =
        (const simhealth_contact *)frame->collector->contacts.data + row;
    struct clip_contact out = {.a = contact->a,
                               .b = contact->b,
                               .pos_m = {NAN, NAN, NAN},
                               .depth_m = -contact->dist_m,
                               .force_n = NAN};
    if (row < frame->snapshot.row_count) {
        uint32_t engine_row = snapshot_row(&frame->snapshot, row);
        array_reals(&frame->data->contact.pos, 0, engine_row, 3, out.pos_m);
        array_reals(&frame->data->contact.frame, 0, engine_row, 3, out.normal);
    } else if ((contact->fields & SIMHEALTH_HAS_POS) && (contact->fields & SIMHEALTH_HAS_NORMAL)) {
        memcpy(out.pos_m, contact->pos_m, sizeof out.pos_m);
        memcpy(out.normal, contact->normal, sizeof out.normal);
    }
    if (contact->fields & SIMHEALTH_HAS_FORCE) {
        out.force_n = contact->force_n;
    }
    return out;
}

static void add_forces(void *context) {
    const struct choice *choice = context;
    const struct clip_frame *frame = choice->frame;
    const struct collect_instance *bound = &frame->world->instance->bound;
    for (uint32_t i = 0; i < choice->count; i++) {
        if (choice->rows[i] < frame->snapshot.row_count) {
            double force[6];
            frame->collector->engine.contact_force(bound->model, bound->data, (int)choice->rows[i],
                                                   force);
            choice->out[i].force_n = force[0];
        }
    }
}

static uint32_t take_contacts(const struct clip_frame *frame, const struct clip_draft *draft,
                              struct clip_contact *out, uint32_t most) {
    assert(!frame->lost && most <= LAST_STEP_CONTACTS);
    struct choice choice; /* its arrays are too large to clear at each step */
    choice.frame = frame;
    choice.draft = draft;
    choice.out = out;
    choice.count = 0;
    choose(&choice, most);
    for (uint32_t i = 0; i < choice.count; i++) {
        out[i] = describe(frame, choice.rows[i]);
    }
    const struct instance *instance = frame->world->instance;
    if (instance && !instance->is_posed && choice.count > 0) {
        struct error ignored; /* the forces are only shown */
        engine_guard(add_forces, &choice, &ignored);
    }
    return choice.count;
}

void contact_log_add(const struct clip_frame *frame) {
    struct state_ring *log = &frame->world->clip_memory.contacts;
    if (!log->slots) {
        size_t room = LOG_BYTES / frame->collector->world_count / sizeof(struct logged_contacts);
        room = smaller(larger(room, LEAST_LOGGED_STEPS), MOST_STEPS);
        if (!state_ring_init(log, sizeof(struct logged_contacts) / sizeof(double),
                             (uint32_t)room)) {
            return;
        }
    }
    struct logged_contacts *logged = (struct logged_contacts *)state_ring_next(log)->state;
    logged->count = take_contacts(frame, NULL, logged->items, STEP_CONTACTS);
    state_ring_push(log, frame->t_s, frame->world->depth_m);
}

static void give_contacts(struct clip_draft *draft, struct clip_step *step,
                          const struct clip_contact *contacts, size_t count) {
    step->has_contacts = true;
    step->contacts = (const struct clip_contact *)(draft->contacts.data + draft->contacts.size);
    for (size_t i = 0; i < count; i++) {
        struct clip_contact contact = contacts[i];
        contact.a = draft_clip_part(draft, contact.a);
        contact.b = draft_clip_part(draft, contact.b);
        if (contact.a != PART_NONE && contact.b != PART_NONE) {
            buf_put(&draft->contacts, &contact, sizeof contact);
            step->contact_count++;
        }
    }
}

bool draft_find_contacts(struct clip_draft *draft, struct error *error) {
    const struct clip_frame *frame = &draft->frame;
    const struct state_ring *log = &frame->world->clip_memory.contacts;
    uint32_t last = draft->clip.step_count - 1;
    size_t most = (size_t)last * STEP_CONTACTS + LAST_STEP_CONTACTS;
    buf_clear(&draft->contacts);
    /* The steps point into the buffer, so it must not grow after this. */
    if (!buf_reserve(&draft->contacts, most * sizeof(struct clip_contact))) {
        return error_no_memory(error);
    }
    double slack_s = frame->collector->dt_s / 4;
    uint32_t left = log->count;
    for (uint32_t i = 0; i < last; i++) {
        struct clip_step *step = &draft->steps[i];
        while (left > 0 && state_ring_back(log, left - 1)->t_s < step->t_s - slack_s) {
            left--;
        }
        if (left > 0 && state_ring_back(log, left - 1)->t_s < step->t_s + slack_s) {
            const struct state_ring_entry *entry = state_ring_back(log, left - 1);
            const struct logged_contacts *logged = (const struct logged_contacts *)entry->state;
            give_contacts(draft, step, logged->items, logged->count);
            step->depth_m = entry->depth_m;
        }
    }
    if (!frame->lost) {
        struct clip_contact contacts[LAST_STEP_CONTACTS];
        uint32_t count = take_contacts(frame, draft, contacts, LAST_STEP_CONTACTS);
        give_contacts(draft, &draft->steps[last], contacts, count);
    }
    return true;
}
