/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What is mapped where, read from the kernel's own tree of memory areas at the moment that a
 * stack is taken.
 *
 * Following mmap with perf events costs each traced thread about a microsecond a switch, never
 * reports munmap, and leaves a window in which old rules meet new code. Asking the tree costs
 * nothing between captures and cannot be out of date, and rules keyed by file and offset serve
 * every process. bpf_find_vma() will not do: it gives up when the mmap lock is held, which is
 * just when threads wait for that lock.
 *
 * The tree is read without its lock, so each area found is checked against the address and the
 * address space. When that fails, the stack goes to user space, which falls back on /proc/PID/maps.
 * It is a maple tree since Linux 6.1, and before that a red-black tree with a list through it.
 *
 * The functions that are not static are verified once, not at each call, which keeps the loops
 * within the verifier's limits without bpf_loop(). They take a slot: they cannot take pointers.
 */
#pragma once

#include "bpf/state.h"

/* A maple node is a parent word, its pivots, then one more slot than pivots. */
enum {
	MAPLE_LEAF = 1,
	MAPLE_GAP_BRANCH = 3,
	MAPLE_SLOTS = 16,
	MAPLE_GAP_BRANCH_SLOTS = 10,
	MAPLE_MAX_HEIGHT = 8,
	MAPLE_POINTER_TAG = 0xff,
	RED_BLACK_MAX_HEIGHT = 40,
};

enum {
	/* Listing more areas than this is too slow to repeat for every miss. */
	QUICK_LAYOUT_AREAS = 2048,
	SLOW_LAYOUT_REPEAT_NS = 250000000,
};

static __always_inline bool has_maple_tree(void)
{
	return bpf_core_field_exists(((struct mm_struct *)0)->mm_mt);
}

static __always_inline __u64 node_word(const struct scratch *scratch, __u64 index)
{
	barrier_var(index);
	return scratch->node[index % MAPLE_NODE_WORDS];
}

/* Finds the slot of the loaded node that covers an address, and narrows node_last to it. */
__noinline int maple_slot_for(__u32 slot, __u64 address, __u32 slots)
{
	struct scratch *scratch = scratch_at(slot);
	__u32 index = 0;

	if (!scratch)
		return 0;
	for (; index < MAPLE_SLOTS - 1; index++) {
		__u64 pivot = node_word(scratch, 1 + index), slots_now = slots;

		/* Else clang 19 merges the two limits, and Linux 6.1 sees no end to the loop. */
		barrier_var(slots_now);
		if (index + 1 >= slots_now || (index && !pivot))
			break;
		if (address <= pivot) {
			scratch->node_last = pivot;
			break;
		}
	}
	return (int)index;
}

/* Loads the leaf that covers an address. node_last becomes the last address that it covers. */
__noinline int load_leaf(__u32 slot, __u64 address)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct mm_struct *mm = (void *)scratch->mm;

	if (!has_maple_tree())
		return false;
	scratch->node_address = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	scratch->node_last = ~0ULL;
	for (int height = 0; height < MAPLE_MAX_HEIGHT; height++) {
		__u32 type = scratch->node_address >> 3 & 0xf;
		__u32 slots = type == MAPLE_GAP_BRANCH ? MAPLE_GAP_BRANCH_SLOTS : MAPLE_SLOTS;

		if (bpf_probe_read_kernel(
			    scratch->node, sizeof(scratch->node),
			    (void *)(scratch->node_address & ~(__u64)MAPLE_POINTER_TAG)))
			return false;
		if (type == MAPLE_LEAF)
			return true;
		scratch->node_address =
			node_word(scratch, slots + maple_slot_for(slot, address, slots));
	}
	return false;
}

static __always_inline __u64 inode_identity(struct inode *inode)
{
	__u64 hash = hash_add(0, BPF_CORE_READ(inode, i_sb, s_dev));

	hash = hash_add(hash, BPF_CORE_READ(inode, i_ino));
	return hash_add(hash, BPF_CORE_READ(inode, i_generation));
}

/* A file that is rewritten in place becomes another origin. */
static __always_inline __u64 file_origin(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 hash = hash_add(inode_identity(inode), BPF_CORE_READ(inode, i_size));
	struct file_time modified;

	inode_modified(inode, &modified);
	hash = hash_add(hash, modified.seconds);
	return hash_add(hash, modified.nanoseconds) & ~ORIGIN_ANONYMOUS;
}

__noinline __u64 search_red_black_tree(__u64 mm, __u64 address)
{
	if (has_maple_tree())
		return 0;

	struct rb_node *node = BPF_CORE_READ((struct mm_struct___before_6_1 *)mm, mm_rb.rb_node);

	for (int height = 0; height < RED_BLACK_MAX_HEIGHT && node; height++) {
		struct vm_area_struct *area =
			(void *)((char *)node -
				 bpf_core_field_offset(
					 ((struct vm_area_struct___before_6_1 *)0)->vm_rb));

		if (address < BPF_CORE_READ(area, vm_start))
			node = BPF_CORE_READ(node, rb_left);
		else if (address >= BPF_CORE_READ(area, vm_end))
			node = BPF_CORE_READ(node, rb_right);
		else
			return (__u64)area;
	}
	return 0;
}

/* The area that the tree has for an address, still to be checked. */
static __always_inline struct vm_area_struct *area_for(struct scratch *scratch, __u32 slot,
						       __u64 address)
{
	if (!has_maple_tree())
		return (void *)search_red_black_tree(scratch->mm, address);
	if (!load_leaf(slot, address))
		return NULL;
	return (void *)node_word(scratch, MAPLE_SLOTS + maple_slot_for(slot, address, MAPLE_SLOTS));
}

/* Fills `found` if the area holds code of this address space. */
__noinline int describe_area(__u32 slot, __u64 area_address)
{
	struct scratch *scratch = scratch_at(slot);
	struct vm_area_struct *area = (void *)area_address;

	if (!scratch || !area || !(BPF_CORE_READ(area, vm_flags) & VM_EXEC) ||
	    (__u64)BPF_CORE_READ(area, vm_mm) != scratch->mm)
		return false;

	struct code_mapping *found = &scratch->found;
	struct file *file = BPF_CORE_READ(area, vm_file);

	scratch->found_file = (__u64)file;
	found->start = BPF_CORE_READ(area, vm_start);
	found->end = BPF_CORE_READ(area, vm_end);
	if (file) {
		found->origin = file_origin(file);
		found->offset = BPF_CORE_READ(area, vm_pgoff) * settings.page_bytes;
	} else if (found->start == scratch->vdso) {
		found->origin = ORIGIN_VDSO;
		found->offset = 0;
	} else {
		found->origin = scratch->anonymous_origin;
		found->offset = found->start;
	}
	return true;
}

static __always_inline bool mapping_holds(const struct code_mapping *mapping, __u64 address)
{
	return address >= mapping->start && address < mapping->end;
}

/* Fills `found` with the code mapping that holds an address. */
__noinline int find_mapping(__u32 slot, __u64 address)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;
	for (__u32 i = 0; i < RECENT_MAPPINGS && i < scratch->recent_count; i++) {
		if (mapping_holds(&scratch->recent[i], address)) {
			scratch->found = scratch->recent[i];
			return true;
		}
	}
	if (!describe_area(slot, (__u64)area_for(scratch, slot, address)) ||
	    !mapping_holds(&scratch->found, address))
		return false;
	scratch->recent[scratch->recent_count++ % RECENT_MAPPINGS] = scratch->found;
	return true;
}

/* Moves one directory up, across mounts. Returns whether there is more of the path. */
__noinline int add_path_part(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct dentry *dentry = (void *)scratch->path_dentry;
	struct mount *mount = (void *)scratch->path_mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		scratch->path_dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		scratch->path_mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		return scratch->path_mount != (__u64)mount;
	}

	const void *name = BPF_CORE_READ(dentry, d_name.name);
	__u64 used = scratch->file.path_size;

	if (used > sizeof(scratch->file.path) - PATH_PART_SIZE)
		return false;
	long size = bpf_probe_read_kernel_str(scratch->file.path + used, PATH_PART_SIZE, name);
	if (size <= 0)
		return false;
	scratch->file.path_size += size;
	scratch->path_dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	return scratch->path_dentry != (__u64)dentry;
}

/* Sends the file record, with a path that outlasts the process. Set its type and mapping first. */
__noinline int send_path(__u32 slot, __u64 file_address)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;

	struct file *file = (void *)file_address;
	struct file_record *record = &scratch->file;

	record->path_size = 0;
	scratch->path_dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
	scratch->path_mount = (__u64)BPF_CORE_READ(file, f_path.mnt) -
			      bpf_core_field_offset(((struct mount *)0)->mnt);
	for (int part = 0; part < MAX_PATH_PARTS && add_path_part(slot); part++)
		;

	__u64 size = __builtin_offsetof(struct file_record, path) + record->path_size;
	barrier_var(size);
	if (size > sizeof(*record) || !send_record(record, size, false))
		return false;
	mark_sent(record->mapping.origin);
	return true;
}

/* Announces the file of `found`. */
static __always_inline void send_file(struct scratch *scratch, __u32 slot)
{
	struct file *file = (void *)scratch->found_file;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct file_record *record = &scratch->file;
	struct file_time modified;

	inode_modified(inode, &modified);
	record->type = RECORD_FILE;
	record->pid = scratch->pid;
	record->parent_pid = scratch->parent_pid;
	record->mapping = scratch->found;
	record->size = BPF_CORE_READ(inode, i_size);
	record->modified_s = modified.seconds;
	record->modified_ns = modified.nanoseconds;
	record->inode = BPF_CORE_READ(inode, i_ino);
	send_path(slot, scratch->found_file);
}

__noinline int list_area(__u32 slot, __u64 area)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch || !describe_area(slot, area))
		return 0;

	const struct code_mapping *found = &scratch->found;
	__u64 count = scratch->layout.count;

	if (count >= MAX_CODE_MAPPINGS)
		return 0;
	scratch->layout.mappings[count] = *found;
	scratch->layout.count++;
	scratch->hash = hash_add(hash_add(scratch->hash, found->start), found->end);
	scratch->hash = hash_add(hash_add(scratch->hash, found->origin), found->offset);
	if (scratch->found_file && !was_sent(found->origin))
		send_file(scratch, slot);
	return 0;
}

/* Lists as many areas as a leaf would hold. Here next_address is that of an area's own struct. */
static __always_inline bool list_linked_areas(struct scratch *scratch, __u32 slot)
{
	struct mm_struct___before_6_1 *mm = (void *)scratch->mm;
	struct vm_area_struct___before_6_1 *area =
		(void *)scratch->next_address ?: (void *)BPF_CORE_READ(mm, mmap);

	for (int i = 0; i < MAPLE_SLOTS && area; i++) {
		list_area(slot, (__u64)area);
		area = (void *)BPF_CORE_READ(area, vm_next);
	}
	scratch->next_address = (__u64)area;
	return area;
}

/* Lists the code in the leaf at next_address. Returns whether another leaf follows. */
__noinline int list_leaf(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (scratch && !has_maple_tree())
		return list_linked_areas(scratch, slot);
	if (!scratch || !load_leaf(slot, scratch->next_address))
		return false;
	for (__u32 i = 0; i < MAPLE_SLOTS; i++) {
		list_area(slot, node_word(scratch, MAPLE_SLOTS + i));

		__u64 pivot = node_word(scratch, 1 + i);
		if (pivot >= scratch->node_last || (i && !pivot))
			break;
	}
	scratch->next_address = scratch->node_last + 1;
	return scratch->next_address != 0;
}

__noinline int list_leaves(__u32 slot)
{
	for (int i = 0; i < 128; i++)
		if (!list_leaf(slot))
			return false;
	return true;
}

static __always_inline bool has_many_areas(const struct scratch *scratch)
{
	struct mm_struct *mm = (void *)scratch->mm;

	return BPF_CORE_READ(mm, map_count) > QUICK_LAYOUT_AREAS;
}

static __always_inline void begin_layout(struct scratch *scratch)
{
	scratch->layout.type = RECORD_LAYOUT;
	scratch->layout.pid = scratch->pid;
	scratch->layout.count = 0;
}

static __always_inline bool send_listed_areas(struct scratch *scratch)
{
	__u64 size = __builtin_offsetof(struct layout_record, mappings) +
		     scratch->layout.count * sizeof(struct code_mapping);

	barrier_var(size);
	return size <= sizeof(scratch->layout) && send_record(&scratch->layout, size, false);
}

/* Lists the code at an address, if there is any, and unless it was among the last few listed. */
static __always_inline void list_area_at(struct scratch *scratch, __u32 slot, __u64 address)
{
	for (__u32 i = 1; i <= RECENT_MAPPINGS && i <= scratch->layout.count; i++) {
		__u64 index = scratch->layout.count - i;

		barrier_var(index);
		if (mapping_holds(&scratch->layout.mappings[index % MAX_CODE_MAPPINGS], address))
			return;
	}
	list_area(slot, (__u64)area_for(scratch, slot, address));
}

/* Sends the process's code mappings, unless user space has them already. A large layout is listed
 * only now and then: see describe_stack() for a stack that needs it fresh. */
__noinline int send_layout(__u32 slot)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	struct mm_struct *mm = (void *)scratch->mm;
	struct sent_layout *sent = bpf_map_lookup_elem(&sent_layouts, &scratch->pid);
	struct sent_layout current = {
		.summary = hash_add(scratch->anonymous_origin, BPF_CORE_READ(mm, exec_vm)),
		.checked_ns = bpf_ktime_get_ns(),
	};

	if (sent && sent->summary == current.summary &&
	    current.checked_ns - sent->checked_ns < SLOW_LAYOUT_REPEAT_NS &&
	    has_many_areas(scratch))
		return 0;

	begin_layout(scratch);
	scratch->next_address = 0;
	scratch->hash = current.summary;
	for (int i = 0; i < 64 && list_leaves(slot); i++)
		;
	current.hash = scratch->hash;
	/* Parts of a large layout are also sent on their own, so its hash tells too little. */
	if ((sent && sent->hash == current.hash && !has_many_areas(scratch)) ||
	    send_listed_areas(scratch))
		bpf_map_update_elem(&sent_layouts, &scratch->pid, &current, BPF_ANY);
	return 0;
}

/* Points the slot at a task's address space. */
static __always_inline void select_address_space(struct scratch *scratch, struct task_struct *task)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	scratch->mm = (__u64)mm;
	scratch->vdso = (__u64)BPF_CORE_READ(mm, context.vdso);
	scratch->pid = process_id(task);
	scratch->parent_pid = process_id(BPF_CORE_READ(task, real_parent));
	scratch->recent_count = 0;

	__u64 process = hash_add(task->tgid, BPF_CORE_READ(task, group_leader, start_time));
	scratch->anonymous_origin = hash_add(process, task->self_exec_id) | ORIGIN_ANONYMOUS;
}
