/*
 * libsimhealth: judge a simulator's contacts in its own process, and stream them to simhealthd.
 *
 * Open a run, give it one frame for each world at each physics step, and close it. Every frame is
 * judged before the call returns, by the same code as in the daemon, so the caller can freeze a
 * world at the exact step. A thread of the library's own sends the frames in batches, reconnects,
 * and resends what was not acknowledged. The library never waits for the network (except in
 * simhealth_sync, simhealth_close and with `block_when_full`), prints, exits or raises a signal.
 *
 * Units are SI. Strings are UTF-8, at most 1,024 bytes, and copied. Calls on one run may come from
 * several threads, but none during or after simhealth_close. In a forked child a run goes on
 * judging locally and sends nothing. Functions that take a simhealth_error accept NULL for it.
 */
#ifndef SIMHEALTH_H
#define SIMHEALTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SIMHEALTH_API __attribute__((visibility("default")))

typedef struct simhealth_run simhealth_run;

/* Why a call returned false or NULL. `code` is a fixed name such as "bad_policy". */
typedef struct {
    char code[32];
    char message[512];
} simhealth_error;

/* ---- What a simulator describes ---- */

typedef enum {
    SIMHEALTH_RIGID,
    SIMHEALTH_STATIC,
    SIMHEALTH_FLEX,
    /* What readings and faults can be about. Each kind has names of its own. */
    SIMHEALTH_JOINT,
    SIMHEALTH_EQUALITY,
    SIMHEALTH_ACTUATOR,
    SIMHEALTH_BODY,
} simhealth_kind;

/* A geom, cloth or joint. Only `name` is required: leave the rest 0 where it is not known. */
typedef struct {
    const char *name;
    const char *body;
    simhealth_kind kind;
    double thickness_m; /* its smallest width; used where a contact gives none */
    double size_m;      /* its body's smallest extent */
    double soft_m;      /* the depth over which its contacts are soft on purpose */
    double mass_kg;     /* its body's; only used to explain a failure */
} simhealth_part;

/* Bits of simhealth_contact.fields. */
enum {
    SIMHEALTH_HAS_THICKNESS = 1 << 0,
    SIMHEALTH_HAS_CLOSING = 1 << 1,
    SIMHEALTH_HAS_NORMAL = 1 << 2,
    SIMHEALTH_HAS_POS = 1 << 3,
    SIMHEALTH_HAS_FORCE = 1 << 4,
    SIMHEALTH_ACTIVE = 1 << 5,  /* the solver has a constraint for it */
    SIMHEALTH_INACTIVE = 1 << 6 /* it has none; with neither bit, that is not known */
};

typedef struct {
    uint32_t a; /* parts, by their index in the order of declaration */
    uint32_t b;
    uint32_t fields;    /* which of the members after dist_m are set; the others cost nothing */
    double dist_m;      /* signed surface distance: negative when they overlap */
    double thickness_m; /* the thinner part's width along the normal */
    double closing_m_s; /* positive when approaching */
    double normal[3];   /* from a to b */
    double pos_m[3];
    double force_n;
} simhealth_contact;

/*
 * Flags, as bits of a uint32_t. docs/rules.md says when each is raised, and which a simulator may
 * report as a fault. A later release may set bits that are not named here.
 */
enum {
    SIMHEALTH_PEN_WARN = 1 << 0,
    SIMHEALTH_PEN_FAIL = 1 << 1,
    SIMHEALTH_START_PEN = 1 << 2,
    SIMHEALTH_FAST_CONTACT = 1 << 3,
    SIMHEALTH_TUNNEL = 1 << 4,
    SIMHEALTH_DIVERGED = 1 << 5,
    SIMHEALTH_OVERFLOW = 1 << 6,
    SIMHEALTH_DATA_GAP = 1 << 7,
    SIMHEALTH_FIT_WARN = 1 << 8,
    SIMHEALTH_FIT_FAIL = 1 << 9,
    SIMHEALTH_JOINT_GAP = 1 << 10,
    SIMHEALTH_LIMIT_OVERRUN = 1 << 11,
    SIMHEALTH_CREEP = 1 << 12,
    SIMHEALTH_CHATTER = 1 << 13,
    SIMHEALTH_ENERGY_GAIN = 1 << 14,
    SIMHEALTH_SOLVER_CUTOFF = 1 << 15,
    SIMHEALTH_BAD_CONTROL = 1 << 16
};

#define SIMHEALTH_NO_PART UINT32_MAX

/* Something that only the simulator can know. */
typedef struct {
    uint32_t flag; /* one flag that may be reported, such as SIMHEALTH_DIVERGED */
    uint32_t a;    /* or SIMHEALTH_NO_PART */
    uint32_t b;
    const char *detail; /* or NULL */
} simhealth_fault;

/* A seated peg's lean, for a fit that the policy declares. Members not known are NAN. */
typedef struct {
    const char *name;
    double lean_rad;
    double direction_rad;
    double axis[3]; /* the bore's, in the world */
    double engagement_m;
} simhealth_fit_reading;

/* An amount that the policy holds to a threshold. docs/rules.md lists the measures. */
typedef struct {
    const char *measure; /* such as "limit_overrun_rad" */
    uint32_t a;          /* what it is about, or SIMHEALTH_NO_PART */
    uint32_t b;          /* SIMHEALTH_NO_PART, unless it is about a pair */
    double amount;       /* not negative; one that is not finite is skipped */
    double size_m;       /* for a measure whose threshold is a share of a size; else 0 */
} simhealth_reading;

/* One world at one physics step. A frame earlier than the world's previous one implies a reset. */
typedef struct {
    uint32_t world;
    double t_s;
    const simhealth_contact *contacts;
    size_t contact_count;
    const simhealth_fault *faults;
    size_t fault_count;
    const simhealth_fit_reading *fits;
    size_t fit_count;
    /*
     * Optional. Position, force, active state and the normals of shallow contacts are shown only
     * for the frame at which an episode fails, so they need not be worked out for any other. This
     * is called for that frame, on a copy of its contacts, to add them. What could change the
     * verdict is ignored. It must not call the library.
     */
    void (*describe)(void *context, simhealth_contact *contacts, size_t count);
    void *describe_context;
} simhealth_frame_data;

/*
 * One world at steps that follow one another and were all quiet: no fault, no reading, and no
 * contact that raises a flag or is past its limit. It stands for their frames, at far less cost.
 */
typedef struct {
    uint32_t world;
    uint64_t first_step;    /* step n is at the time n * dt_s; going back implies a reset */
    const float *depths_m;  /* for each step, that of its deepest contact, or 0 */
    size_t step_count;      /* 1 to 65,535 */
    uint32_t contact_count; /* of all the steps together */
    /* The deepest contact of the first deepest step. Not read if every depth is 0. */
    uint32_t peak_a;
    uint32_t peak_b;
    double peak_thickness_m; /* its own, or NAN */
} simhealth_stretch_data;

/* ---- Opening and closing ---- */

typedef struct {
    const char *key;
    const char *value;
} simhealth_tag;

/* Start from simhealth_default_options(). */
typedef struct {
    size_t struct_size; /* lets later versions add members */
    const char *server; /* HOST:PORT; NULL judges locally and sends nothing */
    const char *token;
    const char *record_path; /* writes the stream to this file instead of to a server */
    const char *name;        /* a label that many runs may share */
    const char *run;         /* the unique id; made up if NULL */
    const char *engine;
    uint32_t worlds;
    double dt_s;         /* the time between frames; 0 switches off the rules that need it */
    const char *policy;  /* a JSON object */
    const char *profile; /* replaces the policy's profile */
    const simhealth_tag *tags;
    size_t tag_count;
    const simhealth_part *parts;
    size_t part_count;
    /*
     * What is not yet acknowledged may take this much. Past it, frames are still judged but not
     * kept: the daemon later gets the verdicts and episodes that they led to. Or, with
     * block_when_full, the caller waits for room.
     */
    size_t buffer_bytes;
    bool block_when_full;
    /* Told of trouble, and of the daemon's warnings, from any thread. Must not call the library. */
    void (*log)(void *context, const char *message);
    void *log_context;
    /* A random string. The runs that share it and their name are one group. NULL or "" for none. */
    const char *launch;
} simhealth_options;

/* One world and the standard policy. Server, token and launch come from the environment. */
static inline simhealth_options simhealth_default_options(void) {
    const char *server = getenv("SIMHEALTH_SERVER");
    simhealth_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.server = server && *server ? server : "127.0.0.1:7450";
    options.token = getenv("SIMHEALTH_TOKEN");
    options.launch = getenv("SIMHEALTH_LAUNCH");
    options.worlds = 1;
    options.buffer_bytes = (size_t)64 << 20;
    return options;
}

typedef enum {
    SIMHEALTH_LOCAL,      /* no server was asked for, or this is a forked child */
    SIMHEALTH_CONNECTING, /* the first attempt has not ended */
    SIMHEALTH_CONNECTED,  /* or recording */
    SIMHEALTH_RETRYING,   /* the daemon cannot be reached just now */
    SIMHEALTH_REFUSED     /* the run goes on locally; if its token was refused, it tries again */
} simhealth_link;

/* How far the stream has got. */
typedef struct {
    simhealth_link link;
    uint64_t seq;            /* messages given to the run; a stretch counts as its frames */
    uint64_t durable_seq;    /* those that the daemon has stored, or taken a verdict for */
    uint64_t dropped_frames; /* judged here only, because the buffer was full */
    size_t buffered_bytes;
    simhealth_error trouble; /* the latest; its code is "" if there is none now */
} simhealth_delivery;

/* Of the library that is loaded, such as "0.1.0". The string is static. */
SIMHEALTH_API const char *simhealth_version(void);

/* Fails only on bad options, an unwritable recording or no memory: never for a missing daemon. */
SIMHEALTH_API simhealth_run *simhealth_open(const simhealth_options *options,
                                            simhealth_error *error);
/* Valid until the run is closed. */
SIMHEALTH_API const char *simhealth_run_id(const simhealth_run *run);
/* Does not wait for the network. */
SIMHEALTH_API void simhealth_get_delivery(simhealth_run *run, simhealth_delivery *delivery);
/*
 * Waits until all so far is durable. False after `timeout_s`, or sooner if the run was refused or
 * a fresh attempt to connect fails. `delivery` may be NULL.
 */
SIMHEALTH_API bool simhealth_sync(simhealth_run *run, double timeout_s,
                                  simhealth_delivery *delivery);
/*
 * Ends the run and frees it, trying for at most `timeout_s` to deliver the rest. If that fails it
 * returns false, and `delivery`, which may be NULL, says how much was not delivered and why.
 */
SIMHEALTH_API bool simhealth_close(simhealth_run *run, double timeout_s,
                                   simhealth_delivery *delivery);

/* ---- Frames and verdicts ---- */

typedef enum {
    SIMHEALTH_UNKNOWN,
    SIMHEALTH_OK,
    SIMHEALTH_DEGRADED,
    SIMHEALTH_INVALID
} simhealth_status;

/* What the policy's `on_fail` asks of whoever steps the world, from its failure until a reset. */
typedef enum {
    SIMHEALTH_GO_ON,
    SIMHEALTH_FREEZE, /* go back to the state of the frame before the failing one, and stop */
    SIMHEALTH_RAISE   /* freeze, and report an error */
} simhealth_action;

typedef struct {
    simhealth_status status;
    simhealth_action action;
    uint32_t flags;
    uint32_t seen_flags;
    bool just_failed; /* the latest frame is the one at which the episode failed */
    uint64_t episode;
    uint64_t frames;
} simhealth_verdict;

/* One number of an episode's outcome. The usual names are return, length, success and seed. */
typedef struct {
    const char *name; /* 1 to 128 bytes */
    double value;
} simhealth_value;

/* A call that fails has changed nothing. */

/* Appends parts, or replaces those of the same name. */
SIMHEALTH_API bool simhealth_set_parts(simhealth_run *run, const simhealth_part *parts,
                                       size_t count, simhealth_error *error);
/* Judges a frame and queues it. `verdict` may be NULL. An INVALID verdict is not an error. */
SIMHEALTH_API bool simhealth_frame(simhealth_run *run, const simhealth_frame_data *frame,
                                   simhealth_verdict *verdict, simhealth_error *error);
/* The same for a frame that has readings. Healthy subjects may be left out. */
SIMHEALTH_API bool simhealth_frame_with_readings(simhealth_run *run,
                                                 const simhealth_frame_data *frame,
                                                 const simhealth_reading *readings, size_t count,
                                                 simhealth_verdict *verdict,
                                                 simhealth_error *error);
/*
 * Leaves the world exactly as the stretch's frames would. It is refused if the run has no dt_s, if
 * its deepest contact is not quiet, or if it follows a gap: give such a step as a frame.
 */
SIMHEALTH_API bool simhealth_stretch(simhealth_run *run, const simhealth_stretch_data *stretch,
                                     simhealth_verdict *verdict, simhealth_error *error);
/*
 * Merges numbers into the outcome of the world's current episode, which may have 64 names. A value
 * that is not finite removes its name. So does a seed of 2^53 or more, which a double may round.
 */
SIMHEALTH_API bool simhealth_note(simhealth_run *run, uint32_t world, const simhealth_value *values,
                                  size_t count, simhealth_error *error);
/* Ends the world's episode, and with it the outcome. */
SIMHEALTH_API bool simhealth_reset(simhealth_run *run, uint32_t world, simhealth_error *error);
/* The world's verdict as it stands: SIMHEALTH_UNKNOWN before its episode's first frame. */
SIMHEALTH_API bool simhealth_get_verdict(simhealth_run *run, uint32_t world,
                                         simhealth_verdict *verdict, simhealth_error *error);
/* The World as JSON (docs/world.md). Release it with free(). */
SIMHEALTH_API char *simhealth_world_json(simhealth_run *run, uint32_t world,
                                         simhealth_error *error);
/* Stores named bytes with the world's current episode. Equal content is sent only once. */
SIMHEALTH_API bool simhealth_attach(simhealth_run *run, uint32_t world, const char *name,
                                    const void *bytes, size_t size, simhealth_error *error);

/* A mistake in the model, which changes no status (docs/findings/). All text is UTF-8. */
typedef struct simhealth_finding {
    const char *code;    /* such as "stale_bounds" */
    const char *a;       /* the name of the part that it is about, or NULL */
    const char *b;       /* the other of a pair, or NULL */
    const char *message; /* for people, in up to 16 KiB */
    uint32_t count;      /* how many parts or pairs it stands for; 0 is taken as 1 */
} simhealth_finding;

/*
 * Stores a copy with the run. One with the same code and parts as an earlier one is left out, and
 * so is any past 16 with its code or 128 in all. That is no error.
 */
SIMHEALTH_API bool simhealth_add_finding(simhealth_run *run, const simhealth_finding *finding,
                                         simhealth_error *error);
/* The run's findings as a JSON array. Release it with free(). */
SIMHEALTH_API char *simhealth_findings_json(simhealth_run *run, simhealth_error *error);

#ifdef __cplusplus
}
#endif

#endif
