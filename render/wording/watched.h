/* Which threads `top` watches, in plain text. */
#pragma once

#include "core/analysis/judge/stall_log.h"

/* "Watched 7 threads: php-fpm (7)." */
void add_watched_threads(struct text *text, const struct stall_log *log);
