/* What the project's own adapters may use of the client beyond simhealth.h. Not installed. */
#pragma once

#include "client/simhealth.h"
#include "health/findings.h"
#include "health/judge.h"

/*
 * The run's judge, until simhealth_close. No lock is taken, so read only its policy and its parts,
 * and not while another thread is in simhealth_set_parts.
 */
const struct judge *client_judge(const simhealth_run *run);
/* Likewise its findings, but not while another thread is in simhealth_add_finding. */
const struct findings *client_findings(const simhealth_run *run);
/* Copies an internal error to a public one, which may be NULL. Returns false. */
bool client_export_error(const struct error *error, simhealth_error *out);
/* The reverse. Returns false. */
bool client_import_error(const simhealth_error *error, struct error *out);

/* A name in a world's current episode, for content that the caller knows by a hash of its own. */
struct client_attachment {
    uint32_t world;
    const char *name;
    uint64_t hash;
};

/*
 * Call it before building an attachment: `wanted` is false if that would be dropped. If the quota
 * is the reason, the episode lists `name` as over it.
 */
bool client_offer_attachment(simhealth_run *run, uint32_t world, const char *name, bool *wanted,
                             struct error *error);
/* As simhealth_attach. */
bool client_attach(simhealth_run *run, struct client_attachment attachment, const void *bytes,
                   size_t size, struct error *error);
/* Attaches content under 4 GiB that was sent before. False if it must be given to client_attach. */
bool client_attach_again(simhealth_run *run, struct client_attachment attachment);
