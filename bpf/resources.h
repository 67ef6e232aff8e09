/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a wait is on: a file, a socket's peer, a futex, or the program that had the CPU. A resource
 * is known by a hash, and described to user space the first time that it is seen.
 */
#pragma once

#include "bpf/mappings.h"
#include "bpf/shared/futex.h"
#include "bpf/sockets.h"

/* The caller fills in the rest, then calls announce_resource(). */
static __always_inline struct resource_record *begin_resource(struct scratch *scratch,
							      enum resource_kind kind)
{
	scratch->resource = (struct resource_record){ .type = RECORD_RESOURCE, .kind = kind };
	return &scratch->resource;
}

/* Gives the record an id from its content, unless it has one, and sends it if it is new. */
__noinline int announce_resource(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	struct resource_record *record = &scratch->resource;

	if (!record->id) {
		const __u64 *words = (const void *)record;
		__u64 hash = 0;

		for (__u32 i = 0; i < sizeof(*record) / sizeof(*words); i++)
			hash = hash_add(hash, words[i]);
		record->id = hash;
	}
	if (!was_sent(record->id) && send_record(record, sizeof(*record), false))
		mark_sent(record->id);
	return 0;
}

static __always_inline __u64 named_resource(struct scratch *scratch, __u32 slot,
					    enum resource_kind kind, const char *name)
{
	struct resource_record *record = begin_resource(scratch, kind);

	bpf_probe_read_kernel_str(record->bytes, sizeof(record->bytes), name);
	announce_resource(slot);
	return record->id;
}

/* The next two need the slot to point at the task's address space. */
static __always_inline __u64 futex_id(const struct scratch *scratch, __u64 address)
{
	return hash_add(scratch->anonymous_origin, address);
}

static __always_inline __u64 futex_resource(struct scratch *scratch, __u32 slot, __u64 address)
{
	struct resource_record *record = begin_resource(scratch, RESOURCE_FUTEX);

	record->id = futex_id(scratch, address);
	record->pid = scratch->pid;
	record->address = address;
	/* It takes the layout to find the variable's name. */
	if (!bpf_map_lookup_elem(&sent_layouts, &scratch->pid))
		send_layout(slot);
	announce_resource(slot);
	return record->id;
}

/* Leaves the resource's id at 0 for a socket that has no peer, or a client's without --peers. */
__noinline int describe_peer(__u32 slot, __u64 file)
{
	struct scratch *scratch = scratch_at(slot);
	__u64 socket = socket_of_file((void *)file);

	if (!scratch)
		return 0;

	struct resource_record *record = begin_resource(scratch, RESOURCE_PEER);

	if (!settings.peers && socket_role(socket) != ROLE_CONNECTED)
		return 0;
	describe_other_end(record, socket);
	if (record->port || record->pid || record->bytes[0] || record->bytes[1])
		announce_resource(slot);
	return 0;
}

/* Pipes, eventfds and their like are their own parents. */
static __always_inline bool has_path(struct file *file)
{
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);

	return BPF_CORE_READ(dentry, d_parent) != dentry;
}

/* 0 for a file that has neither a path nor a peer. */
static __always_inline __u64 file_resource(struct scratch *scratch, __u32 slot, struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	if (!file)
		return 0;
	if ((BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_SOCKET) {
		describe_peer(slot, (__u64)file);
		return scratch->resource.id;
	}
	if (!has_path(file))
		return 0;

	__u64 id = inode_identity(inode);

	if (!was_sent(id)) {
		scratch->file.type = RECORD_FILE_RESOURCE;
		scratch->file.mapping.origin = id;
		send_path(slot, (__u64)file);
	}
	return id;
}

/* Leaves it in resource.id. */
__noinline int describe_file(__u32 slot, __u64 file)
{
	struct scratch *scratch = scratch_at(slot);

	if (scratch)
		scratch->resource.id = file_resource(scratch, slot, (void *)file);
	return 0;
}

/* Whether the call can wait on the descriptor that is its first argument. */
__noinline int waits_on_descriptor(__u64 number)
{
	switch (number) {
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_preadv:
	case __NR_preadv2:
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_sync_file_range:
	case __NR_syncfs:
	case __NR_fallocate:
	case __NR_ftruncate:
	case __NR_readahead:
	case __NR_fadvise64:
	case __NR_flock:
	case __NR_fcntl:
	case __NR_ioctl:
	case __NR_getdents64:
	case __NR_connect:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
		return true;
	default:
		return false;
	}
}

/* Leaves in resource.id what the slot's system call is on, or 0. */
__noinline int find_syscall_resource(__u32 slot, __u64 task)
{
	struct scratch *scratch = scratch_at(slot);
	__u64 id = 0;

	if (!scratch)
		return 0;
	if (scratch->call.number == __NR_futex)
		id = futex_resource(scratch, slot, scratch->call.first);
	else if (waits_on_descriptor(scratch->call.number))
		id = file_resource(scratch, slot, task_file((void *)task, scratch->call.first));
	scratch->resource.id = id;
	return 0;
}
