/* A body that falls asleep loses its contacts, however deep it lies. They are kept here for it. */
#pragma once

#include "collect/collect.h"
#include "collect/frame/contacts.h"

struct sleep_step {
    const struct snapshot *snapshot;
    const struct contact_needs *needs;
    const struct engine *engine;
    const struct collect_instance *instance;
    bool first; /* of the episode, when a body may be asleep without having shown a contact */
};

/*
 * `contacts` holds the snapshot's, and gains those of the sleeping pairs that the engine left out.
 * `kept` is the world's memory of them: empty it at a reset. It calls the engine.
 */
void sleep_repeat_contacts(const struct sleep_step *step, struct buf *kept, struct buf *contacts);
