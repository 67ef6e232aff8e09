/*
 * Has the kernel verify an object's programs on several CPUs. Verifying is most of the start-up,
 * and libbpf loads one program after another.
 *
 * So libbpf relocates each tp_btf and iter program, and then loads an empty placeholder. A thread
 * loads the real instructions, and dup3() puts them behind the placeholder's descriptor. From
 * then on the object is used like any other, but that bpf_program__type() names the placeholder.
 */
#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdbool.h>

/*
 * Whether the objects that are opened from now on are for parallel_load(), or for libbpf alone.
 * No object may be open when this changes.
 */
void parallel_load_enable(bool is_wanted);

/* Returns 0 or a negative errno, with no log of the verifier: load with libbpf alone for that. */
int parallel_load(struct bpf_object_skeleton *skeleton, const struct btf *kernel);
