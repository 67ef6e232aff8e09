/* An OTF2 archive: NAME.otf2, with NAME.def and NAME/ beside it. */
#pragma once

#include "render/render.h"

/* Fails if writing it would replace anything but an earlier archive. */
bool archive_check(const char *path, struct error *error);

/* Writes it in a new folder, and moves it into place once it is whole. */
bool archive_write(const struct analysis *analysis, const char *path, struct error *error);
