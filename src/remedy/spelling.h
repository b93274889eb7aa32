/* How MJCF spells a change. The strings that are returned are static. */
#pragma once

#include "engines/described/names.h"
#include "remedy/tuning.h"

/* The element that has the attribute: "option", "flag", "size", "geom", "equality" and so on. */
const char *change_tag(const struct change *change);
const char *change_attribute(const struct change *change);
/* Appends the attribute's text for `values`, which is the change's `before` or its `after`. */
void change_put_value(struct buf *out, const struct change *change, const double values[5]);
/* Appends the name that simhealth gives to the element. Nothing for what a model has one of. */
void change_put_name(struct buf *out, const struct change *change, const struct loaded_model *model,
                     const struct part_names *names);
