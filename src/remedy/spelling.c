#include "remedy/spelling.h"

#include "base/text.h"
#include "collect/gauges/subjects.h"

#include <math.h>

/* solimp's last two numbers are left out where they are these, as they nearly always are. */
#define DEFAULT_MIDPOINT 0.5
#define DEFAULT_POWER 2

static const struct {
    const char *tag;
    const char *attribute;
    const char *words[5]; /* for a setting that is a choice */
} settings[SETTING_COUNT] = {
    [SETTING_TIMESTEP] = {"option", "timestep", {0}},
    [SETTING_INTEGRATOR] = {"option",
                            "integrator",
                            {"Euler", "RK4", "implicit", "implicitfast", "discrete"}},
    [SETTING_SOLVER] = {"option", "solver", {"PGS", "CG", "Newton"}},
    [SETTING_ITERATIONS] = {"option", "iterations", {0}},
    [SETTING_LS_ITERATIONS] = {"option", "ls_iterations", {0}},
    [SETTING_TOLERANCE] = {"option", "tolerance", {0}},
    [SETTING_CONE] = {"option", "cone", {"pyramidal", "elliptic"}},
    [SETTING_IMPRATIO] = {"option", "impratio", {0}},
    [SETTING_NOSLIP] = {"option", "noslip_iterations", {0}},
    [SETTING_MULTICCD] = {"flag", "multiccd", {"disable", "enable"}},
    [SETTING_CCD_ITERATIONS] = {"option", "ccd_iterations", {0}},
    [SETTING_CCD_TOLERANCE] = {"option", "ccd_tolerance", {0}},
    [SETTING_MEMORY] = {"size", "memory", {0}},
};

static const struct {
    const char *tag;
    const char *solref;
    const char *solimp;
} elements[ELEMENT_KIND_COUNT] = {
    [ELEMENT_GEOM] = {"geom", "solref", "solimp"},
    [ELEMENT_FLEX] = {"flex", "solref", "solimp"},
    [ELEMENT_PAIR] = {"pair", "solref", "solimp"},
    [ELEMENT_OVERRIDE] = {"option", "o_solref", "o_solimp"},
    [ELEMENT_JOINT] = {"joint", "solreflimit", "solimplimit"},
    [ELEMENT_EQUALITY] = {"equality", "solref", "solimp"},
};

const char *change_tag(const struct change *change) {
    if (change->kind == CHANGE_SETTING) {
        return settings[change->setting].tag;
    }
    return elements[change->element.kind].tag;
}

const char *change_attribute(const struct change *change) {
    if (change->kind == CHANGE_SETTING) {
        return settings[change->setting].attribute;
    }
    if (change->kind == CHANGE_SOLREF) {
        return elements[change->element.kind].solref;
    }
    return elements[change->element.kind].solimp;
}

static void put_bytes(struct buf *out, double bytes) {
    const char *unit = " KMG";
    while (unit[1] && bytes > 0 && fmod(bytes, 1024) == 0) {
        bytes /= 1024;
        unit++;
    }
    text_put_integer(out, (int64_t)bytes);
    if (*unit != ' ') {
        buf_put(out, unit, 1);
    }
}

static void put_setting(struct buf *out, enum setting setting, double value) {
    const char *const *words = settings[setting].words;
    if (setting == SETTING_MEMORY) {
        put_bytes(out, value);
    } else if (value >= 0 && value < 5 && words[(int)value]) {
        buf_puts(out, words[(int)value]);
    } else {
        text_put_number(out, value);
    }
}

void change_put_value(struct buf *out, const struct change *change, const double values[5]) {
    if (change->kind == CHANGE_SETTING) {
        put_setting(out, change->setting, values[0]);
        return;
    }
    int count = 2;
    if (change->kind == CHANGE_SOLIMP) {
        count = values[3] == DEFAULT_MIDPOINT && values[4] == DEFAULT_POWER ? 3 : 5;
    }
    for (int i = 0; i < count; i++) {
        if (i > 0) {
            buf_puts(out, " ");
        }
        text_put_number(out, values[i]);
    }
}

void change_put_name(struct buf *out, const struct change *change, const struct loaded_model *model,
                     const struct part_names *names) {
    const struct model_arrays *arrays = &model->arrays;
    uint32_t id = change->element.id;
    if (change->kind == CHANGE_SETTING) {
        return;
    }
    switch (change->element.kind) {
    case ELEMENT_GEOM:
        buf_puts(out, names->parts[id]);
        break;
    case ELEMENT_FLEX:
        buf_puts(out, names->parts[arrays->geom_type.rows + id]);
        break;
    case ELEMENT_PAIR: {
        const char *given = model_given_name(arrays, &model->settings.name_pairadr, id);
        if (given) {
            buf_puts(out, given);
        } else {
            buf_printf(out, "pair#%u", id);
        }
        break;
    }
    case ELEMENT_JOINT:
        gauge_describe_subject(names, arrays, PART_JOINT, id, out);
        break;
    case ELEMENT_EQUALITY:
        gauge_describe_subject(names, arrays, PART_EQUALITY, id, out);
        break;
    default:
        break;
    }
}
