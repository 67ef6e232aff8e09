#include "collect/events/presets.h"

#include <string.h>

#define FUTEXES                                                         \
	"# Locks and conditions: futex, futex_wait, futex_waitv, ...\n" \
	"syscalls:sys_enter_futex*\n\n"
#define SYNCS                                    \
	"# Waiting for data to reach the disk\n" \
	"syscalls:sys_enter_fsync\n"             \
	"syscalls:sys_enter_fdatasync\n\n"
#define BLOCK_REQUESTS             \
	"# Requests to the disk\n" \
	"block:block_rq_issue\n"   \
	"block:block_rq_complete\n\n"

const struct preset presets[] = {
	{ "general", "locks, syncs and the disk",
	  "futex-time, futex-calls, sync-time, sync-calls, block-bytes, block-time",
	  FUTEXES SYNCS BLOCK_REQUESTS
	  "# Any other system call can be timed too:\n"
	  "# syscalls:sys_enter_sendto syscalls:sys_enter_epoll_wait\n" },
	{ "contextswitches", "where threads leave the CPU, and the calls behind that",
	  "switches, futex-time, futex-calls, sync-time, sync-calls",
	  FUTEXES SYNCS "# Voluntary and involuntary switches\n"
			"sched:sched_switch\n" },
	{ "iobandwidth", "bytes read and written, by files, sockets and pipes",
	  "read-bytes, read-calls, write-bytes, write-calls, sync-time, sync-calls, block-bytes, block-time",
	  SYNCS BLOCK_REQUESTS
	  "# Bytes as returned, in the plain, positional and vector forms\n"
	  "syscalls:sys_exit_read syscalls:sys_exit_readv syscalls:sys_exit_pread*\n"
	  "syscalls:sys_exit_write syscalls:sys_exit_writev syscalls:sys_exit_pwrite*\n" },
	{ "pagefaults", "page faults by mapped file, and memory pressure",
	  "major-faults, minor-faults, fault-time, reclaim-time, direct-reclaims, kswapd-wakes",
	  "# A major fault waits for the disk; a minor one finds its page in memory\n"
	  "major-faults\n"
	  "minor-faults\n\n"
	  "# Freeing pages in the program's own time, for the machine or for a cgroup's limit\n"
	  "vmscan:mm_vmscan_direct_reclaim_begin/end\n\n"
	  "# Counted for the whole machine\n"
	  "vmscan:mm_vmscan_kswapd_wake\n" },
	{},
};

const struct preset *preset_named(const char *name)
{
	for (const struct preset *preset = presets; preset->name; preset++)
		if (!strcmp(preset->name, name))
			return preset;
	return NULL;
}
