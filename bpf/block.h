/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Block requests. A kernel worker often issues them, so the stack is taken where a bio becomes a
 * request. That is at the lowest device only, so nothing counts twice under LVM or RAID.
 *
 * A request's time is not known by then. It is sampled by count, and its time gets that weight.
 */
#pragma once

#include "bpf/metrics.h"

enum {
	OPERATION_MASK = 0xff,
	OPERATION_READ = 0,
	OPERATION_WRITE = 1,
	OPERATION_FLUSH = 2,
};

struct submission {
	struct site site;
	__u64 since_ns;
	__u64 weight; /* the number of requests that it stands for */
	__u32 part;
};

/* By the address of a request's first bio. */
MAP(submissions, BPF_MAP_TYPE_LRU_HASH, __u64, struct submission, 1); /* sized by the loader */

static __always_inline enum block_part block_part(const struct bio *bio)
{
	__u32 operation = bio->bi_opf & OPERATION_MASK;
	if (operation == OPERATION_READ)
		return PART_BLOCK_READ;
	if (operation == OPERATION_WRITE && bio->bi_iter.bi_size)
		return PART_BLOCK_WRITE;
	return operation <= OPERATION_FLUSH ? PART_BLOCK_FLUSH : PART_BLOCK_OTHER;
}

static __always_inline int submit(__u64 *arguments, bool leads_request)
{
	struct bio *bio = (void *)arguments[0];
	__u64 key = (__u64)bio, now;
	struct thread *thread = measured_thread(&now);
	/* The bio that had this address may have been merged away, and never completed itself. */
	if (!thread || !leads_request)
		bpf_map_delete_elem(&submissions, &key);
	if (!thread)
		return 0;

	struct submission submission = {};
	submission.part = block_part(bio);
	struct metric_total *times = metric_total_of(METRIC_BLOCK_TIME, submission.part);
	if (times && leads_request)
		submission.weight = weigh(times, METRIC_BLOCK_TIME, 1, now);

	struct event_value bytes =
		read_metric(METRIC_BLOCK_BYTES, submission.part, bio->bi_iter.bi_size, now);
	struct capture capture;
	if ((bytes.weight || submission.weight) && claim_slot(&capture)) {
		capture_site(&capture, arguments, thread, CAPTURE_WHOLE);
		capture.site.resource =
			named_resource(capture.scratch, capture.slot, RESOURCE_DEVICE,
				       (char *)BPF_CORE_READ(bio, bi_bdev, bd_disk) +
					       bpf_core_field_offset(struct gendisk, disk_name));
		finish_capture(&capture, &bytes, &(struct event_value){ METRIC_BLOCK_TIME });
		submission.site = capture.site;
	}
	submission.since_ns = bpf_ktime_get_ns();
	if (leads_request)
		bpf_map_update_elem(&submissions, &key, &submission, BPF_ANY);
	return 0;
}

SEC("?tp_btf/block_getrq")
int on_block_request(__u64 *arguments)
{
	return submit(arguments, true);
}

SEC("?tp_btf/block_bio_frontmerge")
int on_block_front_merge(__u64 *arguments)
{
	return submit(arguments, true);
}

SEC("?tp_btf/block_bio_backmerge")
int on_block_back_merge(__u64 *arguments)
{
	return submit(arguments, false);
}

/* A bare flush is never issued itself, so its time runs from its submission. */
SEC("?tp_btf/block_rq_issue")
int on_block_issue(__u64 *arguments)
{
	__u64 key = (__u64)((struct request *)arguments[0])->bio;
	struct submission *submission = bpf_map_lookup_elem(&submissions, &key);
	if (submission)
		submission->since_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("?tp_btf/block_rq_complete")
int on_block_completion(__u64 *arguments)
{
	__u64 key = (__u64)((struct request *)arguments[0])->bio;
	struct submission *submission = bpf_map_lookup_elem(&submissions, &key);
	if (!submission)
		return 0;

	struct event_value time = { METRIC_BLOCK_TIME, submission->part,
				    recorded_time(submission->since_ns, bpf_ktime_get_ns()) };
	struct metric_total *metric_total = metric_total_of(time.metric, time.part);
	time.weight = (submission->weight & ~WEIGHT_SAMPLED) * time.value |
		      (submission->weight & WEIGHT_SAMPLED);
	if (metric_total && time.value) {
		add_to_total(metric_total, time.value, time.weight);
		sum_event_value(&time, &submission->site);
	}
	bpf_map_delete_elem(&submissions, &key);
	return 0;
}
