/* speedscope: sampled profiles of all the time, and then of the stalls and of the idle time. */
#include "core/formats/json.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"
#include "render/export/export.h"
#include "render/flamegraph/caption.h"
#include "render/wording/wording.h"

static const char *unit_name(const struct unit *unit)
{
	static const char *const names[][2] = { { "ns", "nanoseconds" },
						{ "us", "microseconds" },
						{ "ms", "milliseconds" },
						{ "s", "seconds" },
						{ "bytes", "bytes" } };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(unit->name, names[i][0]))
			return names[i][1];
	return "none";
}

/* PANEL_COUNT takes both panels. A frame's index is its name's number; 0 is the woken frame. */
static void add_profile(struct text *out, const struct waits *waits, const char *name,
			enum panel panel)
{
	AUTO_TEXT struct text weights = {};
	AUTO_FREE struct path path = {};
	uint64_t total = 0;

	text_add_string(out, "{\"type\":\"sampled\",\"name\":");
	text_add_json_string(out, name);
	text_printf(out, ",\"unit\":\"%s\",\"samples\":[", unit_name(&waits->unit));
	list_for_each(wait, &waits->list) {
		if (!wait->weight || (panel != PANEL_COUNT && wait_panel(wait) != panel))
			continue;
		tree_get_path(&waits->profile->tree, wait->node, &path);
		text_add_string(out, total ? ",\n[" : "\n[");
		list_for_each(frame, &path)
			text_printf(out, "%s%u", frame > path.at ? "," : "", *frame);
		text_add_string(out, wait->kind == KIND_WOKEN ? ",0]" : "]");
		text_printf(&weights, "%s%s", total ? "," : "",
			    format_decimal(wait->weight, waits->unit.decimals).text);
		total += wait->weight;
	}
	text_printf(out, "],\n\"weights\":[%s],\"startValue\":0,\"endValue\":%s}",
		    text_string(&weights), format_decimal(total, waits->unit.decimals).text);
}

bool export_speedscope(const struct analysis *analysis, struct text *out, struct error *error)
{
	const struct profile *profile = analysis->waits->profile;
	struct text title = {};

	if (!require_one_profile(analysis, "a speedscope file", error))
		return false;
	add_report_title(&title, analysis);
	AUTO_FREE char *name = take_unmarked(&title);

	text_add_string(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			     "\"exporter\":\"offcpu-flame " PROGRAM_VERSION "\",\"name\":");
	text_add_json_string(out, name);
	text_add_string(out, ",\"shared\":{\"frames\":[");
	for (size_t i = 0; i < names_limit(&profile->names); i++) {
		text_add_string(out, i ? ",\n{\"name\":" : "\n{\"name\":");
		text_add_json_string(out, i ? profile_true_name(profile, i) : FRAME_WOKEN);
		text_add_char(out, '}');
	}
	text_add_string(out, "]},\n\"profiles\":[");
	add_profile(out, analysis->waits, metric_name(profile), PANEL_COUNT);
	for (enum panel panel = 0; analysis_is_split(analysis) && panel <= PANEL_IDLE; panel++) {
		text_add_string(out, ",\n");
		add_profile(out, analysis->waits, panel == PANEL_IDLE ? "idle" : "stalls", panel);
	}
	text_printf(out, "],\"activeProfileIndex\":%d,", analysis_is_split(analysis));
	add_json_caveats(out, profile);
	text_add_string(out, "}\n");
	return true;
}
