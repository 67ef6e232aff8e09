/* What the names of frames say about languages' runtimes and standard libraries. */
#pragma once

#include "core/profile/reason.h"

/* Takes the name with its suffix. The others take the bare function. */
bool is_interpreted_frame(struct slice name);
bool is_interpreted_library(struct slice function);

/* Native code of a runtime, or of a standard library other than C's. */
bool is_runtime_code(struct slice function);
bool is_runtime_resting_place(struct slice function);

/* Runtimes build locks and sleeps from conditions. REASON_OTHER unless the function is one of
 * those. */
enum reason runtime_wait_reason(struct slice function);
