/* One bar that shows where a request's time goes. */
#pragma once

#include "render/flamegraph/caption.h"

/* Leaves the caption without a bar if the recording has no requests. */
void caption_add_request_bar(struct caption *caption, const struct analysis *analysis);
