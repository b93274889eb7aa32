/*
 * A model's MJCF as one tree, and the files that it names. Includes are put in line, and a model
 * that is attached hangs under its <model> element. Errors are ERROR_BAD_FILE unless said here.
 */
#pragma once

#include "remedy/mjcf/xml.h"
#include "simulation/loader.h"

/* It also fails for a file that is not MJCF, such as URDF or MJB. Free the result with xml_free. */
struct xml *mjcf_read(const char *path, struct error *error);
/* Whether `path` is one of the files that the tree was read from. */
bool mjcf_uses_file(struct xml *mjcf, const char *path);

/*
 * Both point the tree's file names at where the assets then are, so call only one, and once.
 *
 * This writes the model so that it loads at `path`. Unless that is in the model's own folder, the
 * assets are copied to the folder `assets_name` beside it.
 */
bool mjcf_write(struct xml *mjcf, const char *path, const char *assets_name, struct error *error);
/* This compiles it from a temporary folder. MuJoCo's refusal is ERROR_BAD_MODEL. */
bool mjcf_compile(struct xml *mjcf, const struct loader *loader, struct loaded_model *out,
                  struct error *error);
