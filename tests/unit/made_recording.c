#include "tests/unit/made_recording.h"

void made_begin(struct made_recording *made, uint64_t seconds)
{
	*made = (struct made_recording){ profile_new(), seconds };
}

static void add_calls(struct details *details, const struct made_wait *wait,
		      const struct stack_detail *detail)
{
	struct endpoint calls = { ENDPOINT_CALLED,
				  (char *)wait->peer,
				  detail->weight * NS_PER_US,
				  .lengths.count = wait->count,
				  .service = wait->service,
				  .callee = wait->callee };

	calls.for_requests_ns = wait->evidence & EVIDENCE_REQUESTS_OPEN ? calls.total_ns : 0;
	details_add_endpoint(details, "", calls);
}

void made_add_wait(struct made_recording *made, struct made_wait wait)
{
	static uint32_t last_tid;
	bool is_sample = wait.reason == REASON_RUNNING;
	struct profile *profile =
		is_sample ? metric_profile(made->profile, METRIC_ON_CPU) : made->profile;
	uint64_t ns = (uint64_t)(wait.ms * NS_PER_MS);
	AUTO_FREE struct path path = {};
	struct error error;

	profile_add_folded_names(profile, slice_of(wait.stack), &path);

	struct stack_detail detail = { .node = tree_add_path(&profile->tree, &path),
				       .weight = ns / NS_PER_US,
				       .state = 'S',
				       .reason = is_sample ? REASON_OTHER : wait.reason,
				       .kind = KIND_UNDECIDED,
				       .evidence = wait.evidence,
				       .service = wait.service,
				       .stats = { wait.count, ns / wait.count,
						  (uint64_t)(wait.run_queue_ms * NS_PER_MS) } };

	stats_add_bin(&detail.stats, (struct length_bin){ detail.stats.longest_ns, wait.count });
	for (unsigned i = 0; i < MAX(wait.threads, 1); i++)
		stats_add_thread(&detail.stats, ++last_tid);
	if (wait.requests)
		stats_add_latency_part(&detail.stats, (struct latency_part){ ns / wait.requests, ns,
									     wait.requests });
	if (wait.holder)
		causes_add_copy(
			&detail.stats.causes,
			&(struct cause){ CAUSE_HOLDER, "holder",
					 wait.held_ms > 0 ? (uint64_t)(wait.held_ms * NS_PER_MS)
							  : ns,
					 hash_fnv(FNV_START, wait.holder, strlen(wait.holder)) });
	if (wait.peer) {
		causes_add(&detail.stats.causes, CAUSE_PEER, wait.peer, ns);
		add_calls(&profile->sides[AFTER].details, &wait, &detail);
	}
	ck_assert(profile_add(profile, AFTER, detail.node, (struct decimal){ detail.weight },
			      &error));
	details_add_stack(&profile->sides[AFTER].details, "", detail);
	made->has_evidence |= wait.evidence != 0;
}

void made_add_service(struct made_recording *made, struct made_service service)
{
	struct details *details = &made->profile->sides[AFTER].details;
	uint64_t each_ns = (uint64_t)(service.each_ms * NS_PER_MS),
		 running_ns = (uint64_t)(service.running_ms * NS_PER_MS);
	uint64_t seconds = service.seconds ?: made->seconds;
	CLEANUP(endpoint_free)
	struct endpoint served = {
		ENDPOINT_SERVED,
		format_string("port %u", service.id),
		each_ns * service.requests,
		.lengths = { service.requests, each_ns, .has_fine_bins = true },
		.errors = service.errors,
		.queued_ns = (uint64_t)(service.queued_ms * NS_PER_MS) * service.requests,
		.service = service.id,
	};

	services_add(&details->services,
		     &(struct service){ service.id, "shop", service.is_job,
					.workers = service.workers, .running_ns = running_ns,
					.serving_running_ns = service.is_job ? 0 : running_ns });
	made->has_evidence = true;
	if (!service.requests)
		return;
	stats_add_bin(&served.lengths, (struct length_bin){ each_ns, service.requests });
	for (uint64_t second = 0; second < seconds; second++)
		time_series_add(&served.series,
				(struct series_point){ FIRST_SECOND + second,
						       MAX(service.requests / seconds, 1),
						       served.total_ns / seconds });
	details_add_endpoint(details, "", served);
}

static void describe(struct profile *profile, const char *metric, const struct made_recording *made)
{
	details_add_recording(
		&profile->sides[AFTER].details,
		(struct recording){ .metric = copy_string(metric),
				    .unit = copy_string("us"),
				    .duration_ns = made->seconds * NS_PER_S,
				    .evidence = made->has_evidence ? copy_string("sockets") : NULL,
				    .work.running_ns = made->running_ms * NS_PER_MS });
}

const struct findings *made_analyse(struct made_recording *made)
{
	static const struct wait_options no_options;

	describe(made->profile, METRIC_OFF_CPU, made);
	list_for_each(metric, &made->profile->metrics)
		describe(*metric, METRIC_ON_CPU, made);
	profile_link_details(made->profile);
	waits_classify(&made->waits, made->profile, &no_options);
	made->analysis = (struct analysis){ &made->waits,
					    scale_for(&made->waits, &(struct scale_options){}) };
	findings_gather(&made->analysis.findings, &made->waits, &made->analysis.scale);
	return &made->analysis.findings;
}

const char *made_words(struct made_recording *made)
{
	static const char *const answers[] = {
		[ANSWER_STALLS] = "stalls", [ANSWER_UNSURE] = "unsure", [ANSWER_HEALTHY] = "healthy"
	};
	const struct findings *findings = &made->analysis.findings;
	AUTO_TEXT struct text marked = {};

	text_add_string(&marked, answers[findings->answer]);
	if (findings->stalls.count) {
		text_add_string(&marked, ": ");
		add_finding_sentence(&marked, &made->analysis, findings->stalls.at);
	}
	text_cut(&made->words, 0);
	add_unmarked(&made->words, marked.at);
	return made->words.at;
}

const char *made_function(const struct made_recording *made, const struct finding_list *list,
			  size_t index)
{
	ck_assert_uint_gt(list->count, index);
	return names_text(&made->profile->names, list->at[index].function);
}

void made_free(struct made_recording *made)
{
	findings_free(&made->analysis.findings);
	waits_free(&made->waits);
	profile_free(made->profile);
	text_free(&made->words);
}
