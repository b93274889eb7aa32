/*
 * MuJoCo drops the contacts of a body that falls asleep, however deep it lies. They are kept here
 * and repeated in each frame until it wakes, so that a sleeping body is still judged.
 */
#pragma once

#include "collect/collect.h"
#include "collect/frame/contacts.h"

/* All borrowed for the call. */
struct sleep_step {
    const struct snapshot *snapshot;
    const struct contact_needs *needs;
    const struct engine *engine;
    const struct collect_instance *instance; /* NULL in a pool */
    bool first; /* of the episode, when a body may be asleep without having shown a contact */
};

/*
 * `contacts` holds the snapshot's, and gains those of the sleeping pairs that the engine left out.
 * `kept` is the world's memory of them: empty it at a reset. Call under engine_guard. The buffers
 * remember running out of memory.
 */
void sleeping_contacts_repeat(const struct sleep_step *step, struct buf *kept,
                              struct buf *contacts);
