/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Switches, page faults, and any other tracepoint or software event. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "bpf/metrics.h"

SEC("?tp_btf/sched_switch")
int on_counted_switch(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[1];
	__u64 now;
	struct thread *thread = measured_thread(&now);
	if (!thread)
		return 0;

	__u32 bits = settings.switch_has_state ? arguments[3] : task->__state;
	struct event_value event_value = read_metric(
		METRIC_SWITCHES, arguments[0] || !bits ? PART_INVOLUNTARY : PART_VOLUNTARY, 1, now);
	sum_here(arguments, thread, &event_value, &(struct event_value){});
	return 0;
}

static __always_inline int on_probe(void *context, union probe_cookie probe)
{
	struct event_value first = {}, second = {};
	__u64 now, pair = probe.pair;
	if (probe.role == PROBE_COUNT_MACHINE) {
		struct metric_total *metric_total = metric_total_of(probe.metric, 0);
		if (metric_total && is_recording(bpf_ktime_get_ns()))
			add_to_total(metric_total, 1, 0);
		return 0;
	}

	struct thread *thread = measured_thread(&now);
	barrier_var(pair);
	if (!thread || pair >= MAX_PAIRS)
		return 0;
	if (probe.role == PROBE_BEGIN) {
		thread->pair_since_ns[pair] = now;
	} else if (probe.role == PROBE_END) {
		__u64 ns = recorded_time(thread->pair_since_ns[pair], now);
		thread->pair_since_ns[pair] = 0;
		first = read_metric(probe.metric, probe.part, ns, now);
		second = read_metric(probe.metric + 1, probe.part, ns > 0, now);
	} else {
		first = read_metric(probe.metric, 0,
				    probe.role == PROBE_CLOCK ? CLOCK_PERIOD_NS : 1, now);
	}
	sum_here(context, thread, &first, &second);
	return 0;
}

SEC("?tracepoint")
int on_tracepoint(void *context)
{
	on_probe(context, (union probe_cookie){ bpf_get_attach_cookie(context) });
	return 1; /* 0 would hide the event from any perf that runs beside us */
}

SEC("?perf_event")
int on_software_event(void *context)
{
	return on_probe(context, (union probe_cookie){ bpf_get_attach_cookie(context) });
}

/* The kernel raises one event as a fault begins, and a major or a minor one as it ends. */
SEC("?perf_event")
int on_fault(struct bpf_perf_event_data *context)
{
	union probe_cookie probe = { bpf_get_attach_cookie(context) };
	struct capture capture;
	struct file *file = NULL;
	__u64 now;
	struct thread *thread = measured_thread(&now);
	if (!thread)
		return 0;
	if (probe.role == PROBE_FAULT_BEGIN) {
		thread->fault_since_ns = now;
		return 0;
	}

	bool claimed = claim_slot(&capture);
	if (claimed) {
		capture.scratch->mm = address_of(bpf_get_current_task_btf()->mm);
		struct vm_area_struct *area =
			area_for(capture.scratch, capture.slot, context->addr);
		file = BPF_CORE_READ(area, vm_file);
	}
	__u32 part = file ? PART_FILE_PAGE : PART_ANONYMOUS_PAGE;
	struct event_value count = read_metric(probe.metric, part, 1, now);
	struct event_value time = read_metric(METRIC_FAULT_TIME, part,
					      recorded_time(thread->fault_since_ns, now), now);
	thread->fault_since_ns = 0;
	if (!claimed)
		return 0;
	if (!count.weight && !time.weight) {
		release_slot(&capture);
		return 0;
	}
	capture_site(&capture, context, thread, CAPTURE_USER_SIDE);
	capture.site.resource = file_resource(capture.scratch, capture.slot, file);
	finish_capture(&capture, &count, &time);
	return 0;
}
