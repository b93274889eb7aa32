/* From the caller's structs to a packed frame, which is then both judged and sent. */
#include "client/run.h"

#include <math.h>

/* More contacts, faults or readings than one message could hold; keeps their sizes from overflow.
 */
#define MAX_ENTRIES (WIRE_MAX_BINARY_BYTES / CONTACT_RECORD_BYTES)

/* The public structs and bits are the internal ones under other names. */
#define SAME_PLACE(member) (offsetof(simhealth_contact, member) == offsetof(struct contact, member))
_Static_assert(sizeof(simhealth_contact) == sizeof(struct contact) && SAME_PLACE(a) &&
                   SAME_PLACE(b) && SAME_PLACE(fields) && SAME_PLACE(dist_m) &&
                   SAME_PLACE(thickness_m) && SAME_PLACE(closing_m_s) && SAME_PLACE(normal) &&
                   SAME_PLACE(pos_m) && SAME_PLACE(force_n),
               "simhealth_contact is struct contact");
_Static_assert((int)SIMHEALTH_HAS_NORMAL == CONTACT_NORMAL &&
                   (int)SIMHEALTH_INACTIVE == CONTACT_INACTIVE,
               "the public bits are the internal ones");
_Static_assert((int)SIMHEALTH_BODY == PART_BODY, "the public kinds are the internal ones");
#define X(name, number, ...)                                                                       \
    _Static_assert(SIMHEALTH_##name == FLAG_BIT(number),                                           \
                   "simhealth.h needs SIMHEALTH_" #name " as bit " #number);
FLAG_TABLE(X)
#undef X

/* A frame, as the caller gave it. */
struct given_frame {
    const simhealth_frame_data *data;
    const simhealth_reading *readings;
    size_t reading_count;
};

static bool refuse_size(struct error *error) {
    return error_set(error, ERROR_TOO_LARGE, "the frame is past the limit of 16 MiB");
}

static bool pack_contacts(const simhealth_frame_data *data, uint8_t *records, struct frame *frame,
                          struct error *error) {
    uint8_t *details = records + data->contact_count * CONTACT_RECORD_BYTES;
    frame->records = records;
    frame->details = details;
    for (size_t i = 0; i < data->contact_count; i++) {
        const simhealth_contact *given = &data->contacts[i];
        uint8_t *record = records + i * CONTACT_RECORD_BYTES;
        /* The judge checks these too, but packing drops their high bits before it sees them. */
        if (given->fields & ~CONTACT_ALL_FIELDS) {
            return error_set(error, ERROR_BAD_FIELD, "contacts[%zu]: unknown bits in fields", i);
        }
        if ((given->a | given->b) >= PARTS_MAX) {
            return error_set(error, ERROR_BAD_FIELD, "contacts[%zu]: a or b is not a part's index",
                             i);
        }
        if (given->fields) {
            struct contact contact;
            memcpy(&contact, given, sizeof contact);
            details = contact_pack(&contact, record, details);
        } else {
            record_put(record, given->dist_m, given->a, given->b, 0);
        }
    }
    frame->details_size = (size_t)(details - frame->details);
    return true;
}

static struct fault convert_fault(const simhealth_fault *given) {
    /* The judge refuses FLAG_COUNT, and a detail that is too long. */
    bool one_bit = given->flag && !(given->flag & (given->flag - 1));
    return (struct fault){
        .flag = one_bit ? flags_lowest(given->flag) : FLAG_COUNT,
        .a = given->a,
        .b = given->b,
        .detail = given->detail,
        .detail_size = given->detail ? (uint32_t)strnlen(given->detail, NAME_MAX_BYTES + 1) : 0,
    };
}

static bool convert_fit(const simhealth_run *run, const simhealth_fit_reading *given,
                        struct fit_reading *out, struct error *error) {
    *out = (struct fit_reading){.lean_rad = given->lean_rad,
                                .direction_rad = given->direction_rad,
                                .axis = {given->axis[0], given->axis[1], given->axis[2]},
                                .engagement_m = given->engagement_m};
    return wire_find_fit(run->judge, given->name ? given->name : "", &out->fit, error);
}

static bool convert_reading(const simhealth_reading *given, struct reading *out,
                            struct error *error) {
    *out = (struct reading){
        .a = given->a, .b = given->b, .amount = given->amount, .size_m = given->size_m};
    return measure_parse(given->measure ? given->measure : "", &out->measure, error);
}

static bool convert_extras(simhealth_run *run, const struct given_frame *given, struct frame *frame,
                           struct error *error) {
    const simhealth_frame_data *data = given->data;
    size_t faults_size = data->fault_count * sizeof(struct fault);
    size_t fits_size = data->fit_count * sizeof(struct fit_reading);
    size_t readings_size = given->reading_count * sizeof(struct reading);
    if (!buf_try_reserve(&run->extras, faults_size + fits_size + readings_size)) {
        return error_no_memory(error);
    }
    struct fault *faults = (struct fault *)run->extras.data;
    struct fit_reading *fits = (struct fit_reading *)(run->extras.data + faults_size);
    struct reading *readings = (struct reading *)(run->extras.data + faults_size + fits_size);
    for (size_t i = 0; i < data->fault_count; i++) {
        faults[i] = convert_fault(&data->faults[i]);
    }
    for (size_t i = 0; i < data->fit_count; i++) {
        if (!convert_fit(run, &data->fits[i], &fits[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < given->reading_count; i++) {
        if (!convert_reading(&given->readings[i], &readings[i], error)) {
            return error_context(error, "readings[%zu]", i);
        }
    }
    frame->faults = faults;
    frame->fault_count = (uint32_t)data->fault_count;
    frame->fits = fits;
    frame->fit_count = (uint32_t)data->fit_count;
    frame->readings = readings;
    frame->reading_count = (uint32_t)given->reading_count;
    return true;
}

/* The frame points into `message` and run->extras. */
static bool encode_frame(simhealth_run *run, const struct given_frame *given, struct buf *message,
                         struct frame *frame, struct error *error) {
    const simhealth_frame_data *data = given->data;
    size_t extra_counts = data->fault_count | data->fit_count | given->reading_count;
    if ((data->contact_count | extra_counts) >= MAX_ENTRIES) {
        return refuse_size(error);
    }
    if ((data->contact_count && !data->contacts) || (data->fault_count && !data->faults) ||
        (data->fit_count && !data->fits) || (given->reading_count && !given->readings)) {
        return error_set(error, ERROR_BAD_FIELD,
                         "contacts, faults, fits or readings is NULL, but not its count");
    }
    *frame = (struct frame){
        .world = data->world, .t_s = data->t_s, .contact_count = (uint32_t)data->contact_count};
    if (extra_counts && !convert_extras(run, given, frame, error)) {
        return false;
    }
    uint8_t *records = wire_begin_frame(message, frame);
    if (!records) {
        return error_no_memory(error);
    }
    if (!pack_contacts(data, records, frame, error)) {
        return false;
    }
    wire_end_frame(message, frame);
    if (message->size > WIRE_MAX_BINARY_BYTES) {
        return refuse_size(error);
    }
    return true;
}

/* Adds to a judged contact only those described fields that no rule would read. The daemon judges
 * the described frame, and must reach the same verdict as the client did without them. */
static simhealth_contact keep_only_shown(const simhealth_run *run, const simhealth_frame_data *data,
                                         simhealth_contact judged,
                                         const simhealth_contact *described) {
    double thickness_m = judged.fields & CONTACT_THICKNESS ? judged.thickness_m : NAN;
    double limit_m = parts_limit_m(judge_parts(run->judge), judged.a, judged.b, thickness_m);
    uint32_t harmless = CONTACT_FORCE | CONTACT_ACTIVE | CONTACT_INACTIVE;
    if (data->fit_count == 0 || judged.dist_m >= 0) {
        harmless |= -judged.dist_m > limit_m ? CONTACT_POS : CONTACT_POS | CONTACT_NORMAL;
    }
    uint32_t added = described->fields & harmless & ~judged.fields;
    if (added & CONTACT_NORMAL) {
        memcpy(judged.normal, described->normal, sizeof judged.normal);
    }
    if (added & CONTACT_POS) {
        memcpy(judged.pos_m, described->pos_m, sizeof judged.pos_m);
    }
    if (added & CONTACT_FORCE) {
        judged.force_n = described->force_n;
    }
    judged.fields |= added;
    return judged;
}

/* Lets the caller's `describe` add to the frame. Without memory it goes out as it was judged. */
static void describe_failing_frame(simhealth_run *run, struct given_frame given) {
    const simhealth_frame_data *data = given.data;
    simhealth_contact *contacts = malloc(data->contact_count * sizeof *contacts);
    if (!contacts) {
        return;
    }
    memcpy(contacts, data->contacts, data->contact_count * sizeof *contacts);
    data->describe(data->describe_context, contacts, data->contact_count);
    for (size_t i = 0; i < data->contact_count; i++) {
        contacts[i] = keep_only_shown(run, data, data->contacts[i], &contacts[i]);
    }
    simhealth_frame_data described = *data;
    described.contacts = contacts;
    given.data = &described;
    struct frame frame;
    struct buf message = {0};
    struct error ignored;
    if (encode_frame(run, &given, &message, &frame, &ignored)) {
        judge_amend_incident(run->judge, &frame);
        buf_free(&run->message);
        run->message = message;
    } else {
        buf_free(&message);
    }
    free(contacts);
}

static bool judge_and_send(simhealth_run *run, const struct given_frame *given,
                           simhealth_verdict *verdict, struct error *error) {
    const simhealth_frame_data *data = given->data;
    struct frame frame;
    stream_admit(run, data->world);
    if (!encode_frame(run, given, &run->message, &frame, error)) {
        return false;
    }
    if (!judge_frame(run->judge, &frame, error)) {
        return false;
    }
    *verdict = run_verdict(run, data->world);
    if (verdict->just_failed && data->describe && data->contact_count) {
        describe_failing_frame(run, *given);
    }
    stream_put(run, CHUNK_BATCH, &run->message, 1);
    run->dropped_frames += run->gap.open && stream_is_live(run);
    if (verdict->just_failed) {
        stream_hurry(run);
    }
    return true;
}

bool simhealth_frame_with_readings(simhealth_run *run, const simhealth_frame_data *frame,
                                   const simhealth_reading *readings, size_t count,
                                   simhealth_verdict *verdict, simhealth_error *error) {
    struct given_frame given = {frame, readings, count};
    struct error cause;
    simhealth_verdict unwanted;
    run_lock(run);
    bool judged = judge_and_send(run, &given, verdict ? verdict : &unwanted, &cause);
    return run_end_call(run, judged, &cause, error);
}

bool simhealth_frame(simhealth_run *run, const simhealth_frame_data *frame,
                     simhealth_verdict *verdict, simhealth_error *error) {
    return simhealth_frame_with_readings(run, frame, NULL, 0, verdict, error);
}
