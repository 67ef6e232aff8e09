#include "core/analysis/account/account.h"

#include <math.h>

#include "core/analysis/judge/judge.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/merge.h"
#include "core/profile/metrics.h"

void account_free(struct account *requests)
{
	endpoint_free(&requests->served);
	free(requests->parts.at);
	hashmap_free(&requests->part_of_key);
}

const struct account *accounts_find(const struct accounts *accounts, uint32_t service_id)
{
	list_for_each(account, accounts)
		if (account_covers(account, service_id))
			return account;
	return NULL;
}

void accounts_free(struct accounts *accounts)
{
	list_for_each(account, accounts)
		account_free(account);
	free(accounts->at);
}

bool request_parts_match(const struct request_part *a, const struct request_part *b)
{
	return a->kind == b->kind && a->reason == b->reason && a->is_for_pool == b->is_for_pool &&
	       !strcmp(a->peer ?: "", b->peer ?: "");
}

uint64_t request_part_key(const struct request_part *part)
{
	uint64_t key = hash_mix(FNV_START, key_pair(part->kind, part->reason));

	return hash_string(hash_mix(key, part->is_for_pool), part->peer ?: "");
}

const struct request_part *account_part_like(const struct account *account,
					     const struct request_part *like)
{
	uint32_t number = hashmap_get(&account->part_of_key, request_part_key(like));

	return number ? &account->parts.at[number - 1] : NULL;
}

static struct request_part *part_like(struct account *requests, struct request_part wanted)
{
	const struct request_part *known = account_part_like(requests, &wanted);

	if (known)
		return &requests->parts.at[known - requests->parts.at];
	list_add(&requests->parts, wanted);
	hashmap_set(&requests->part_of_key, request_part_key(&wanted), requests->parts.count);
	return list_last(&requests->parts);
}

static double *waiting(struct account *requests, enum reason reason)
{
	return &part_like(requests, (struct request_part){ PART_WAITING, reason })->ns;
}

static struct request_part *upstream(struct account *requests, const char *peer)
{
	return part_like(requests, (struct request_part){ PART_UPSTREAM, REASON_NETWORK, peer });
}

static void add_detail(struct account *requests, const struct stack_detail *detail,
		       enum reason reason, double ns)
{
	double queued_ns =
		       reason_is_cpu_wait(reason) ? 0 : MIN((double)detail->stats.run_queue_ns, ns),
	       left_ns = ns - queued_ns;

	list_for_each(cause, &detail->stats.causes) {
		double peer_ns = MIN((double)cause->amount * (1 - queued_ns / ns), left_ns);

		if (cause->kind != CAUSE_PEER || reason != REASON_NETWORK)
			continue;
		upstream(requests, cause->name)->ns += peer_ns;
		left_ns -= peer_ns;
	}
	*waiting(requests, REASON_PREEMPTED) += queued_ns;
	*waiting(requests, reason) += left_ns;
}

static bool is_for_pool(const struct waits *tasks, const struct classified_stack *wait,
			struct classifier *classifier)
{
	AUTO_FREE struct path path = {};

	tree_get_path(&tasks->profile->tree, wait->node, &path);

	const struct name_rule *meaning = classify_stack(classifier, &path).meaning;

	return meaning && meaning->is_pool;
}

static void add_waits(struct account *requests, const struct waits *waits, enum side_index side)
{
	const struct request_part pool = { PART_WAITING, REASON_CONDITION, .is_for_pool = true };
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };

	list_for_each(wait, &waits->list) {
		if (wait->side != side || !account_covers(requests, wait_service(waits, wait)))
			continue;
		if (requests->service.is_job ? wait->kind != KIND_STALL
					     : !wait_is_of_requests(waits, wait))
			continue;
		if (waits->are_tasks && is_for_pool(waits, wait, &classifier)) {
			part_like(requests, pool)->ns += (double)wait->weight * waits->unit.ns;
			continue;
		}
		for (size_t i = 0; i < wait->detail_count; i++)
			if (wait_details(waits, wait)[i].weight)
				add_detail(requests, &wait_details(waits, wait)[i], wait->reason,
					   (double)wait_details(waits, wait)[i].weight *
						   waits->unit.ns);
	}
}

bool is_time_of_calls(double tasks_ns, double calls_ns)
{
	return fabs(tasks_ns - calls_ns) <= calls_ns * limits.rare_share;
}

/* The time of the calls that no task is known to wait for. */
static double unclaimed_calls_ns(struct account *account, struct account *of_tasks)
{
	double ns = 0;

	list_for_each(part, &account->parts)
		if (part->kind == PART_UPSTREAM)
			ns += MAX(part->ns - upstream(of_tasks, part->peer)->ns, 0);
	return ns;
}

/*
 * A task's wait for a reply is the call's time, which is in the account already. It often has no
 * peer, since another task reads the socket. While no worker is idle, a task that seems to wait
 * beyond its calls waits for a worker to notice that they have ended.
 */
static void add_waits_of_tasks(struct account *account, const struct waits *tasks,
			       enum side_index side)
{
	CLEANUP(account_free) struct account of_tasks = { account->service_id, account->service };

	add_waits(&of_tasks, tasks, side);

	double calls_ns = unclaimed_calls_ns(account, &of_tasks);
	double replies_ns = *waiting(&of_tasks, REASON_NETWORK);
	double unknown_ns = *waiting(&of_tasks, REASON_OTHER);

	*waiting(&of_tasks, REASON_NETWORK) =
		is_time_of_calls(replies_ns, calls_ns) ? 0 : MAX(replies_ns - calls_ns, 0);
	*waiting(&of_tasks, REASON_OTHER) = MAX(unknown_ns - MAX(calls_ns - replies_ns, 0), 0);
	if (account->has_no_idle_worker)
		*waiting(&of_tasks, REASON_NETWORK) = *waiting(&of_tasks, REASON_OTHER) = 0;
	list_for_each(added, &of_tasks.parts) {
		struct request_part *part = part_like(
			account, (struct request_part){ added->kind, added->reason, added->peer,
							.is_for_pool = added->is_for_pool });

		part->is_of_tasks = !added->peer && added->ns > part->ns;
		if (!added->peer)
			part->ns += added->ns;
		else if (!part->calls || !is_time_of_calls(added->ns, part->ns))
			part->ns = MAX(part->ns, added->ns);
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct request_part *a = left, *b = right;

	if (a->ns != b->ns)
		return COMPARE(b->ns, a->ns);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return COMPARE(a->reason, b->reason) ?: strcmp(a->peer ?: "", b->peer ?: "");
}

/* Workers also run between requests, so their CPU time only fills what the waits leave. */
struct running {
	double least_ns, most_ns;
};

/* Of a followed service's running. A few samples may have fallen on others by chance. */
static double share_not_for_others(const struct account *account, const struct details *samples)
{
	double all = 0, others = 0;

	list_for_each(detail, &samples->stacks) {
		if (!account->service.is_followed || !account_covers(account, detail->service) ||
		    !(detail->evidence & EVIDENCE_ANSWERS))
			continue;
		all += (double)detail->stats.count;
		others +=
			detail->evidence & EVIDENCE_OTHER_CLIENT ? (double)detail->stats.count : 0;
	}
	return others > 0 ? MIN((all - others + limits.least_samples) / all, 1) : 1;
}

/* The least is what samples saw of long runs while a request was held. */
static struct running running_of(const struct account *account, const struct waits *waits,
				 enum side_index side)
{
	const struct profile *on_cpu = metric_find(waits->profile, METRIC_ON_CPU);
	struct running running = { 0, (double)account->service.serving_running_ns };
	double samples = 0;

	if (!on_cpu)
		return running;
	running.most_ns *= share_not_for_others(account, &on_cpu->sides[side].details);
	list_for_each(detail, &on_cpu->sides[side].details.stacks) {
		if (!account_covers(account, detail->service) ||
		    !(detail->evidence & EVIDENCE_REQUEST) ||
		    !(detail->evidence & EVIDENCE_LONG_RUN) ||
		    detail->evidence & EVIDENCE_OTHER_CLIENT)
			continue;
		running.least_ns += (double)detail->weight * NS_PER_US;
		samples += (double)detail->stats.count;
	}
	running.least_ns =
		samples >= limits.least_samples ? MIN(running.least_ns, running.most_ns) : 0;
	return running;
}

/* Calls can overlap, and a request's waits can lie outside the recording, so the parts are scaled
 * to fit. */
static void complete_parts(struct account *requests, struct running running,
			   enum request_part_kind rest)
{
	double queued_ns = MIN((double)requests->served.queued_ns, requests->whole_ns);
	double upload_ns = MIN((double)requests->served.upload_ns, requests->whole_ns - queued_ns);
	double held_ns =
		MIN((double)requests->served.nagle_ns, requests->whole_ns - queued_ns - upload_ns);
	double room_ns = requests->whole_ns - queued_ns - upload_ns - held_ns,
	       known_ns = running.least_ns;
	size_t kept = 0;

	list_for_each(part, &requests->parts)
		known_ns += part->ns;

	requests->wait_scale = known_ns > room_ns ? room_ns / known_ns : 1;
	list_for_each(part, &requests->parts)
		part->ns *= requests->wait_scale;
	room_ns = MAX(room_ns - (known_ns - running.least_ns) * requests->wait_scale, 0);

	double running_ns = MIN(running.most_ns, room_ns);

	list_add(&requests->parts,
		 (struct request_part){ PART_HELD_BACK, REASON_NETWORK, .ns = held_ns });
	list_add(&requests->parts, (struct request_part){ PART_QUEUED, .ns = queued_ns });
	list_add(&requests->parts,
		 (struct request_part){ PART_UPLOAD, REASON_NETWORK, .ns = upload_ns });
	list_add(&requests->parts,
		 (struct request_part){ PART_RUNNING, REASON_RUNNING, .ns = running_ns });
	list_add(&requests->parts, (struct request_part){ rest, .ns = room_ns - running_ns });
	list_for_each(part, &requests->parts)
		if (part->ns >= 1)
			requests->parts.at[kept++] = *part;
	requests->parts.count = kept;
	list_sort(&requests->parts, largest_first);
	hashmap_clear(&requests->part_of_key);
	for (size_t i = 0; i < kept; i++)
		hashmap_set(&requests->part_of_key, request_part_key(&requests->parts.at[i]),
			    i + 1);
}

/* Whether a thread that could have served them was often waiting while requests were open. */
static bool idles_with_requests(const struct account *requests, const struct waits *waits,
				enum side_index side)
{
	double ns = 0;

	list_for_each(wait, &waits->list) {
		uint32_t evidence = wait_evidence(waits, wait);

		if (wait->side == side && wait_panel(wait) == PANEL_IDLE &&
		    account_covers(requests, wait_service(waits, wait)) &&
		    evidence & EVIDENCE_REQUESTS_OPEN && !(evidence & EVIDENCE_OTHER_CLIENT) &&
		    evidence & (EVIDENCE_ON_NEW_WORK | EVIDENCE_REQUEST | EVIDENCE_WORKER))
			ns += (double)wait->weight * waits->unit.ns;
	}
	return ns > MIN((double)requests->duration_ns, requests->whole_ns) * limits.least_share;
}

static double tolerated(const struct account *requests)
{
	return (double)requests->served.lengths.count * limits.failing_share;
}

/* Whether those that are counted are nearly all, so that the threads' waits are theirs. */
static bool are_most_counted(const struct account *requests)
{
	return (double)requests->served.withheld <= tolerated(requests);
}

bool requests_have_latency(const struct account *requests)
{
	return (double)requests->served.lengths.count >= limits.least_repeats &&
	       are_most_counted(requests);
}

bool requests_flow(const struct account *requests)
{
	const struct endpoint *served = &requests->served;

	return requests_have_latency(requests) &&
	       add_saturated(served->open_ns, served->unanswered_ns) <= served->total_ns;
}

uint64_t requests_given_up(const struct account *requests)
{
	const struct endpoint *served = &requests->served;
	/* The clients of a load test that ends have not given up, unless they had waited for long.
	 */
	bool waited_as_usual = (double)served->unanswered_ns * (double)served->lengths.count <
			       (double)served->total_ns * (double)served->unanswered * 2;
	uint64_t excused = waited_as_usual ? MIN(served->left_last, served->unanswered) : 0;

	return served->unanswered - excused;
}

bool requests_go_unanswered(const struct account *requests)
{
	return (double)requests_given_up(requests) > tolerated(requests);
}

bool requests_get_errors(const struct account *requests)
{
	return (double)requests->served.errors > tolerated(requests);
}

static struct service service_in(const struct details *details, uint32_t id)
{
	const struct service *known = services_find(&details->services, id);

	if (known)
		return *known;
	if (details->services.count && id != ALL_SERVICES)
		return (struct service){};
	return (struct service){
		.running_ns = details_sum(details, work.running_ns),
		.serving_running_ns = details_sum(details, work.serving_running_ns),
		.unserved_clients = count_unserved_clients(details),
	};
}

void account_count(struct account *account_ret, const struct details *details, uint32_t service_id)
{
	uint64_t busiest_ns = 0;

	*account_ret = (struct account){ service_id, service_in(details, service_id),
					 .duration_ns = details_duration_ns(details) };
	/* The totals are of the whole recording, and cannot be cut to a range. */
	list_for_each(recording, &details->recordings)
		if (recording->range.present)
			return;
	list_for_each(endpoint, &details->endpoints_by_recording) {
		/* A job's requests are its own, and part of its calls. */
		if (endpoint->role != ENDPOINT_SERVED ||
		    !account_covers(account_ret, endpoint->service) ||
		    service_in(details, endpoint->service).is_job)
			continue;
		endpoint_merge(&account_ret->served, endpoint);
		account_ret->has_uncounted |= endpoint_has_uncounted(endpoint);
		if (!account_ret->port || endpoint->total_ns > busiest_ns) {
			account_ret->port = endpoint->name;
			busiest_ns = endpoint->total_ns;
		}
	}
}

bool may_wait_for_caller(const struct request_part *part)
{
	return part->kind == PART_WAITING && !part->is_for_pool &&
	       (part->reason == REASON_CONDITION || part->reason == REASON_NETWORK ||
		part->reason == REASON_POLL);
}

/* A request may wait for the thread that makes its call. That time is the call's, and counts once.
 */
static void drop_waits_for_callers(struct account *account)
{
	const struct endpoint *served = &account->served;
	double excess_ns = (double)served->queued_ns - account->whole_ns, calls_ns = 0,
	       waits_ns = 0;
	/* Requests that got no answer have waits too, which the whole may leave out. */
	double beside_ns = (double)served->total_ns + (double)served->open_ns +
			   (double)served->unanswered_ns - account->whole_ns;

	list_for_each(part, &account->parts) {
		excess_ns += part->ns;
		calls_ns += part->kind == PART_UPSTREAM ? part->ns : 0;
		waits_ns += may_wait_for_caller(part) ? part->ns : 0;
	}

	double twice_ns = MIN(MIN(calls_ns, waits_ns), excess_ns);

	if (twice_ns <= 0 || (excess_ns - beside_ns) * 2 < MIN(calls_ns, waits_ns))
		return;
	account->share_in_calls = twice_ns / waits_ns;
	list_for_each(part, &account->parts)
		if (may_wait_for_caller(part))
			part->ns *= 1 - account->share_in_calls;
}

/* An event loop waits once for many calls, so there the calls tell more than the thread. */
static void add_calls(struct account *account, const struct details *details)
{
	CLEANUP(endpoints_free) struct endpoints peers = {};

	list_for_each(endpoint, &details->endpoints_by_recording) {
		struct endpoint calls = *endpoint;

		if (calls.role != ENDPOINT_CALLED || !account_covers(account, calls.service))
			continue;
		calls.recording = calls.service = 0;
		endpoints_add(&peers, &calls);
		/* The part borrows this name, which outlasts the sums. */
		upstream(account, endpoint->name);
	}
	list_for_each(calls, &peers) {
		struct request_part *part = upstream(account, calls->name);

		part->ns = MAX(part->ns, (double)calls->for_requests_ns);
		part->calls = calls->lengths.count + calls->open + calls->unanswered;
		part->callee = calls->callee;
	}
}

/* The threads rest meanwhile. Not so during a call, which their event loop waits for too. */
static void add_waits_of_main_task(struct account *account, const struct waits *tasks,
				   enum side_index side)
{
	list_for_each(wait, &tasks->list) {
		bool is_main = wait_evidence(tasks, wait) & EVIDENCE_MAIN_THREAD;

		if (wait->side == side && account_covers(account, wait_service(tasks, wait)) &&
		    is_main && wait->kind == KIND_STALL && wait->reason != REASON_NETWORK &&
		    !reason_is_cpu_wait(wait->reason))
			*waiting(account, wait->reason) += (double)wait->weight * tasks->unit.ns;
	}
}

/* A job's one request is its run. With many threads, its parts are shares of their busy time. */
static void make_for_job(struct account *account, const struct waits *waits,
			 const struct waits *tasks, enum side_index side)
{
	add_waits(account, waits, side);
	if (tasks)
		add_waits_of_main_task(account, tasks, side);
	account->whole_ns = (double)account->service.running_ns;
	list_for_each(part, &account->parts)
		account->whole_ns += part->ns;
	complete_parts(account, (struct running){ 0, (double)account->service.running_ns },
		       PART_OTHER);
	list_for_each(part, &account->parts) {
		struct endpoints found = endpoints_called(
			&waits->profile->sides[side].details.endpoints, part->peer);

		list_for_each(calls, &found)
			part->callee = calls->callee;
	}
}

static enum request_part_kind kind_of_rest(const struct account *account, const struct waits *waits,
					   enum side_index side)
{
	list_for_each(recording, &waits->profile->sides[side].details.recordings)
		if (recording_leaves_waits_out(recording))
			return PART_OTHER;
	return idles_with_requests(account, waits, side) ? PART_UNEXPLAINED : PART_BEHIND_OTHERS;
}

void account_make(struct account *account_ret, const struct waits *waits, const struct waits *tasks,
		  enum side_index side, uint32_t service_id)
{
	const struct details *details = &waits->profile->sides[side].details;

	*account_ret = (struct account){ service_id, service_in(details, service_id),
					 .duration_ns = details_duration_ns(details) };
	/* What a filter dropped would pass for time that nothing explains. */
	if (!waits->off_cpu || waits->are_tasks || waits->is_narrowed)
		return;
	if (account_ret->service.is_job) {
		make_for_job(account_ret, waits, tasks, side);
		return;
	}
	account_count(account_ret, details, service_id);
	if (!requests_exist(account_ret) || !are_most_counted(account_ret))
		return;
	account_ret->whole_ns = (double)account_ret->served.total_ns;
	if (!requests_flow(account_ret))
		account_ret->whole_ns += (double)account_ret->served.open_ns +
					 (double)account_ret->served.unanswered_ns;

	enum request_part_kind rest = kind_of_rest(account_ret, waits, side);

	account_ret->has_no_idle_worker = rest == PART_BEHIND_OTHERS;
	add_waits(account_ret, waits, side);
	add_calls(account_ret, details);
	if (tasks)
		add_waits_of_tasks(account_ret, tasks, side);
	drop_waits_for_callers(account_ret);
	complete_parts(account_ret, running_of(account_ret, waits, side), rest);
}

bool requests_have_tail(const struct account *requests)
{
	const struct wait_stats *lengths = &requests->served.lengths;
	double least_ns =
		MAX((double)stats_quantile(lengths, 0.5) / limits.least_share, limits.least_ns);
	double count = 0, ns = 0;

	list_for_each(bin, &lengths->histogram) {
		if ((double)bin->mean_ns < least_ns)
			continue;
		count += (double)bin->count;
		ns += (double)bin->total_ns;
	}
	return count >= limits.least_repeats &&
	       ns > (double)requests->served.total_ns * limits.rare_share;
}

double requests_at_once(const struct account *requests)
{
	const struct time_series *series = &requests->served.series;
	double most = requests->whole_ns / (double)MAX(requests->duration_ns, 1);

	list_for_each(point, series)
		most = MAX(most, (double)point->total_ns / NS_PER_S /
					 (double)time_series_step_seconds(series));
	return most;
}

double requests_part_ns(const struct account *requests, enum request_part_kind kind)
{
	double ns = 0;

	list_for_each(part, &requests->parts)
		ns += part->kind == kind ? part->ns : 0;
	return ns;
}

struct endpoint calls_to_peer(const struct details *details, uint32_t service, const char *peer)
{
	struct endpoints found = endpoints_called(&details->endpoints_by_recording, peer);
	struct endpoint sum = {};

	list_for_each(calls, &found)
		if (calls->service == service)
			endpoint_merge(&sum, calls);
	return sum;
}

double requests_queue_ns(const struct account *requests)
{
	return requests_part_ns(requests, PART_QUEUED) +
	       requests_part_ns(requests, PART_BEHIND_OTHERS);
}

double requests_cpu_wait_ns(const struct account *requests)
{
	double ns = 0;

	list_for_each(part, &requests->parts)
		if (part->kind == PART_WAITING && reason_is_runner_noise(part->reason))
			ns += part->ns;
	return ns;
}

static bool is_most_of_slow_requests(const struct account *requests, double ns)
{
	uint64_t count = requests->served.lengths.count + requests->served.open +
			 requests->served.unanswered;

	return ns * 2 > requests->whole_ns - requests_part_ns(requests, PART_QUEUED) &&
	       ns > requests->whole_ns * limits.least_share && ns > (double)count * limits.least_ns;
}

bool requests_are_unexplained(const struct account *requests)
{
	return is_most_of_slow_requests(requests, requests_part_ns(requests, PART_UNEXPLAINED));
}

bool requests_lack_cause(const struct account *requests)
{
	double ns = requests_part_ns(requests, PART_UNEXPLAINED);

	list_for_each(part, &requests->parts)
		ns += part->is_of_tasks && part->reason == REASON_OTHER ? part->ns : 0;
	return is_most_of_slow_requests(requests, ns);
}
