/* Other tools' formats. Each holds one profile, never a comparison. */
#pragma once

#include <signal.h>

#include "render/render.h"

render_fn export_pprof, export_pyroscope; /* to be packed with gzip */
render_fn export_speedscope, export_trace;

/* Writes FOLDER/NAME.otf2, NAME.def and NAME/. */
/* Leaves the trace incomplete once `stop` is set. */
bool export_otf2(const struct analysis *analysis, const char *folder, const char *name,
		 const volatile sig_atomic_t *stop, struct error *error);

static inline bool require_one_profile(const struct analysis *analysis, const char *format,
				       struct error *error)
{
	return !analysis_is_comparison(analysis) ||
	       fail(error,
		    "%s holds one profile, not a diff; export each side with `offcpu-flame render`",
		    format);
}

/* Adds `"caveats":[...]`. */
void add_json_caveats(struct text *out, const struct profile *profile);
