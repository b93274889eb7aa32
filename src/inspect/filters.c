#include "inspect/filters.h"

int filters_find_pair(const mjModel *model, int a, int b, int from) {
    for (int pair = from; pair < model->npair; pair++) {
        int first = model->pair_geom1[pair];
        int second = model->pair_geom2[pair];
        if ((first == a && second == b) || (first == b && second == a)) {
            return pair;
        }
    }
    return -1;
}

bool filters_excluded(const mjModel *model, int body_a, int body_b) {
    unsigned signature = ((unsigned)mjMIN(body_a, body_b) << 16) + (unsigned)mjMAX(body_a, body_b);
    for (int i = 0; i < model->nexclude; i++) {
        if ((unsigned)model->exclude_signature[i] == signature) {
            return true;
        }
    }
    return false;
}

bool filters_contacts_off(const mjModel *model) {
    return model->opt.disableflags & (mjDSBL_CONTACT | mjDSBL_CONSTRAINT);
}
