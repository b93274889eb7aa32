#include "health/fixture.h"

static struct rig the_rig;
struct rig *const rig = &the_rig;

void close_rig(void) {
    rig_close(rig);
}
