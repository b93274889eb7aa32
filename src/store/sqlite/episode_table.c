#include "store/sqlite/episode_table.h"

#include "health/world/state.h"

enum flag episode_failure_flag(const struct world *world) {
    return world->failure ? world->failure->flag : NO_FAILURE;
}
