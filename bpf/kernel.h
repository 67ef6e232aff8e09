/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel's types, cut down to the fields that we read; libbpf relocates them at load time.
 * Every field that moved between versions is read through an accessor below.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum {
	TASK_INTERRUPTIBLE = 0x1,
	TASK_UNINTERRUPTIBLE = 0x2,
	TASK_STOPPED_OR_TRACED = 0xc,
	TASK_DEAD = 0x80,
	TASK_WAKING = 0x200,
	TASK_NOLOAD = 0x400,
	TASK_NEW = 0x800,
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000,
	VM_EXEC = 0x4,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct super_block {
	__u32 s_dev;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
	__s64 i_mtime_sec;
	__u32 i_mtime_nsec;
};

struct inode___before_6_11 {
	struct timespec64 __i_mtime;
};

struct inode___before_6_7 {
	struct timespec64 i_mtime;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

struct maple_tree {
	void *ma_root;
};

typedef struct {
	void *vdso;
} mm_context_t;

struct mm_struct {
	struct maple_tree mm_mt;
	int map_count;
	unsigned long exec_vm, start_stack;
	mm_context_t context;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
};

struct sched_info {
	unsigned long long run_delay, last_queued;
};

struct rq {
	__u64 clock;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct thread_struct {
	unsigned long fsbase;
};

struct task_struct {
	unsigned int __state, flags;
	int on_cpu, exit_state, pid, tgid;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	__u64 start_time, self_exec_id;
	char comm[16];
	struct bpf_local_storage *bpf_storage;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

struct file_time {
	__s64 seconds, nanoseconds;
};

static __always_inline void inode_modified(struct inode *inode, struct file_time *time_ret)
{
	struct inode___before_6_11 *before_6_11 = (void *)inode;
	struct inode___before_6_7 *before_6_7 = (void *)inode;

	if (bpf_core_field_exists(inode->i_mtime_sec)) {
		time_ret->seconds = BPF_CORE_READ(inode, i_mtime_sec);
		time_ret->nanoseconds = BPF_CORE_READ(inode, i_mtime_nsec);
	} else if (bpf_core_field_exists(before_6_11->__i_mtime)) {
		bpf_core_read(time_ret, sizeof(*time_ret), &before_6_11->__i_mtime);
	} else {
		bpf_core_read(time_ret, sizeof(*time_ret), &before_6_7->i_mtime);
	}
}

/* An int in older kernels and a byte in newer ones; uniprocessor kernels lack it. */
static __always_inline bool task_on_cpu(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->on_cpu))
		return task == bpf_get_current_task_btf();
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* The time that the task has spent on run queues, up to its last turn on a CPU. */
static __always_inline __u64 task_run_delay(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

/* What task_run_delay() is about to gain: the kernel adds it after sched_switch has fired. */
static __always_inline __u64 task_queued_time(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->sched_info) || !bpf_core_field_exists(task->se.cfs_rq))
		return 0;
	__u64 queued = task->sched_info.last_queued;
	__u64 clock = queued ? BPF_CORE_READ(task, se.cfs_rq, rq, clock) : 0;
	return clock > queued ? clock - queued : 0;
}

/* The task's id in the PID namespace at this depth, or 0 where it has none. */
static __always_inline __u32 task_id_at(struct task_struct *task, __u32 level)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	int id = 0;

	if (pid && BPF_CORE_READ(pid, level) >= level)
		bpf_probe_read_kernel(&id, sizeof(id),
				      (char *)pid + bpf_core_field_offset(pid->numbers) +
					      (__u64)level * bpf_core_type_size(struct upid));
	return id;
}
