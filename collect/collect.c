#include "collect/collect.h"

#include "collect/build/cpu_profile.h"
#include "collect/build/frame_info.h"
#include "collect/build/metric_profiles.h"
#include "collect/build/processes.h"
#include "collect/os/clock.h"
#include "collect/os/homes.h"
#include "collect/runtimes/jit.h"
#include "collect/session.h"
#include "collect/tasks/profile.h"
#include "core/profile/followed.h"
#include "core/profile/mask.h"

/* Passes every note on, and keeps the warnings for the recording. */
struct warning_keeper {
	struct listener listener;
	const struct listener *next;
	struct lines *warnings;
};

static void keep_warning(const struct listener *listener, enum note_level level, const char *text)
{
	const struct warning_keeper *keeper = (const struct warning_keeper *)listener;
	AUTO_FREE char *printable = printable_copy(text);

	if (level == NOTE_WARNING)
		lines_add_once(keeper->warnings, printable, MAX_RECORDING_WARNINGS);
	note(keeper->next, level, "%s", text);
}

static bool fill_profile(struct session *session, struct profile *profile,
			 struct collect_outcome *outcome, struct error *error)
{
	const struct collect_options *options = session->options;
	struct recording_facts *facts = &session->facts;
	struct details *details = &profile->sides[AFTER].details;
	CLEANUP(stack_symbolizer_free)
	struct stack_symbolizer stack_symbolizer = {
		&session->raw, { options->style, { session->listener, options->stop_fd } }
	};
	CLEANUP(processes_free) struct processes processes = {};
	struct build_input input = { options,	      &stack_symbolizer, facts->id,
				     facts->start_ns, &processes,	 facts->unix_start_ns,
				     facts->end_ns };

	stack_symbolizer_init(&stack_symbolizer);
	if (!stack_symbolizer_knows_kernel(&stack_symbolizer) && !session->raw.without_bpf)
		note(session->listener, NOTE_WARNING,
		     "the kernel hides its addresses, so kernel frames have no names; run with CAP_SYSLOG, and kernel.kptr_restrict below 2");
	processes_survey(&processes, &input, !strcmp(facts->ended_by, "exit"));
	add_frame_infos(details, &stack_symbolizer);
	if (!build_wait_profile(&input, profile, &facts->coverage, error))
		return false;

	code_map_warn(&session->raw.unwinder.code, session->listener);
	stack_symbolizer_warn(&stack_symbolizer, session->listener);
	jit_codes_warn(&session->raw.unwinder.code, session->listener);

	struct recording recording = describe_recording(details, facts, options, &stack_symbolizer);

	recording.backend = copy_string(backend_names[session->backend_kind]);
	session->backend->describe(session->state, facts, &recording, outcome);
	processes_describe(&processes, &input, details, &recording);
	details_add_recording(details, recording);
	return build_metric_profiles(&input, &session->plan, list_last(&details->recordings),
				     profile, error) &&
	       build_cpu_profile(&input, profile, error) &&
	       build_send_profile(&input, profile, error) &&
	       build_task_profile(&session->raw.runtimes.tasks, &input, profile, error);
}

static struct profile *record_session(const struct collect_options *options,
				      const struct listener *listener,
				      struct collect_outcome *outcome_ret, struct error *error)
{
	CLEANUP(session_free) struct session session = { .options = options, .listener = listener };
	struct recording_facts *facts = &session.facts;

	if (!session_start(&session, error))
		return NULL;
	facts->ended_by = session_run(&session, UINT64_MAX, -1);

	uint64_t now = monotonic_ns();

	facts->end_ns = MAX(MIN(facts->end_ns, now), facts->start_ns);
	facts->own_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - facts->own_cpu_ns;
	if (!session.backend->finish(session.state, facts->end_ns, error))
		return NULL;
	jit_codes_find_maps(&session.raw.unwinder.code,
			    options->jit_map ? &session.raw.aggregates : NULL, listener);
	outcome_ret->command = session_end_command(&session);

	struct profile *profile = profile_new();

	if (fill_profile(&session, profile, outcome_ret, error) &&
	    profile_split_followed(&profile, error))
		return profile;
	profile_free(profile);
	return NULL;
}

struct profile *collect(const struct collect_options *options, const struct listener *listener,
			struct collect_outcome *outcome_ret, struct error *error)
{
	struct lines warnings = {};
	struct warning_keeper keeper = { { keep_warning,
					   listener ? listener->most_detailed : NOTE_WARNING },
					 listener,
					 &warnings };
	struct profile *profile = record_session(options, &keeper.listener, outcome_ret, error);

	if (!profile) {
		lines_free(&warnings);
		return NULL;
	}
	list_last(&profile->sides[AFTER].details.recordings)->warnings = warnings;
	if (!options->style.full_paths) {
		CLEANUP(lines_free) struct lines homes = {};

		list_home_folders(&homes);
		profile_mask(profile, &homes);
	}
	return profile;
}
