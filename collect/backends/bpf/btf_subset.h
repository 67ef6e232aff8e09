/*
 * The part of the kernel's BTF that CO-RE relocations can refer to. libbpf goes through all types
 * of its target once for each struct that the programs use, and a kernel has over 100,000.
 */
#pragma once

#include <bpf/btf.h>

/*
 * The kernel's types that share a name with one of ours, and all that they hold by value. Sizes,
 * offsets and enumerators stay the same. Ids change, and every pointer points to void, so this
 * cannot serve bpf_core_type_id_kernel() or bpf_core_type_matches(). NULL on failure.
 */
struct btf *btf_subset(const struct btf *kernel, const struct btf *ours);
