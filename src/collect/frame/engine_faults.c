#include "collect/frame/engine_faults.h"

#include "base/text.h"
#include "health/fault_cause.h"

#include <assert.h>
#include <stdio.h>

bool counters_init(struct counters *counters, const struct engine *engine,
                   const struct array *warnings) {
    const int rows[] = {engine->warn_bad_qpos, engine->warn_bad_qvel, engine->warn_bad_qacc,
                        engine->warn_contact_full, engine->warn_constraint_full};
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (warnings->type != ARRAY_I32 || (size_t)rows[i] >= warnings->rows) {
            return false;
        }
        counters->rows[i] = array_row(warnings, 0, (size_t)rows[i]);
        counters->counts[i] = 0;
    }
    return true;
}

void counters_take_note(struct counters *counters) {
    counters_take_raised(counters, false);
}

uint32_t counters_raised(const struct counters *counters, bool went_back) {
    uint32_t raised = 0;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        int32_t count = counters->rows[i][WARNING_NUMBER];
        if (count > 0 &&
            (count != counters->counts[i] || (went_back && COUNTERS_BLOW_UP >> i & 1))) {
            raised |= 1U << i;
        }
    }
    return raised;
}

uint32_t counters_take_raised(struct counters *counters, bool went_back) {
    uint32_t raised = counters_raised(counters, went_back);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        counters->counts[i] = counters->rows[i][WARNING_NUMBER];
    }
    return raised;
}

__attribute__((format(printf, 4, 0))) static void add(struct faults *faults, uint32_t flag,
                                                      struct geom_pair parts, const char *format,
                                                      va_list arguments) {
    if (faults->count == FAULTS_MAX) {
        return;
    }
    char *detail = faults->details[faults->count];
    vsnprintf(detail, FAULT_DETAIL_BYTES, format, arguments);
    detail[text_valid_prefix(detail, strlen(detail))] = '\0';
    faults->items[faults->count++] = (simhealth_fault){flag, parts.a, parts.b, detail};
}

void faults_add(struct faults *faults, uint32_t flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(faults, flag, (struct geom_pair){SIMHEALTH_NO_PART, SIMHEALTH_NO_PART}, format, arguments);
    va_end(arguments);
}

void faults_add_pair(struct faults *faults, uint32_t flag, struct geom_pair parts,
                     const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(faults, flag, parts, format, arguments);
    va_end(arguments);
}

void faults_add_crossing(struct faults *faults, const struct sweep_crossing *crossing, bool stale) {
    struct buf speed = {0};
    text_put_rounded(&speed, crossing->speed_m_s, 3);
    faults_add_pair(faults, SIMHEALTH_TUNNEL, (struct geom_pair){crossing->a, crossing->b},
                    "crossed in %u step%s at %s m/s%s", crossing->steps,
                    crossing->steps == 1 ? "" : "s", buf_text(&speed),
                    stale ? ", and one of them has " CAUSE_STALE_BOUNDS : "");
    buf_free(&speed);
}

void faults_add_fatal(struct faults *faults, const char *message) {
    if (strstr(message, "out of memory")) {
        faults_add(faults, SIMHEALTH_OVERFLOW, "the engine ran out of memory; raise <size memory>");
    }
    faults_add(faults, SIMHEALTH_DIVERGED, "fatal engine error: %s", message);
    char *detail = faults->details[faults->count - 1];
    size_t size = strlen(detail);
    for (size_t i = 0; i < size; i++) {
        if (detail[i] == '\n') {
            detail[i] = ' ';
        }
    }
    while (size > 0 && detail[size - 1] == ' ') {
        detail[--size] = '\0';
    }
}

static void add_blow_up(struct faults *faults, const struct counters *counters, uint32_t raised,
                        bool engine_reset, const struct model_arrays *model,
                        const struct part_names *names) {
    static const char *const vectors[] = {"qpos", "qvel", "qacc"};
    enum counter counter = (enum counter)__builtin_ctz(raised);
    assert(counter < COUNT_OF(vectors));
    int64_t index = counters->rows[counter][WARNING_LAST_INFO];
    int64_t body = array_integer_or(&model->dof_bodyid, 0, index, -1);
    char owner[256] = "";
    /* An index into qpos is not a dof's. */
    if (counter != COUNTER_BAD_QPOS && (uint64_t)body < names->body_count) {
        snprintf(owner, sizeof owner, " of %.200s", names->bodies[body]);
    }
    faults_add(faults, SIMHEALTH_DIVERGED, "%s[%lld]%s became NaN, infinite or huge%s",
               vectors[counter], (long long)index, owner,
               engine_reset ? ", and the engine silently reset the simulation" : "");
}

void faults_add_raised(struct faults *faults, const struct counters *counters, uint32_t raised,
                       bool engine_reset, const struct model_arrays *model,
                       const struct part_names *names) {
    if (raised & COUNTERS_BLOW_UP) {
        add_blow_up(faults, counters, raised, engine_reset, model, names);
    }
    bool contacts = raised & 1U << COUNTER_CONTACT_FULL;
    bool constraints = raised & 1U << COUNTER_CONSTRAINT_FULL;
    if (contacts || constraints) {
        static const char *const dropped[2][2] = {{"", "constraints"},
                                                  {"contacts", "contacts and constraints"}};
        faults_add(faults, SIMHEALTH_OVERFLOW, "%s did not fit the arena; raise <size memory>",
                   dropped[contacts][constraints]);
    }
}
