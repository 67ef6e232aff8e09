// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Has the kernel name one of its own addresses. See collect/symbols/kernel_lookup.h. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u64 address = 0;
char description[1024] = {};

SEC("syscall")
int describe(void *context)
{
	static const char format[] = "%pS";

	return bpf_snprintf(description, sizeof(description), format, &address, sizeof(address)) <=
	       0;
}
