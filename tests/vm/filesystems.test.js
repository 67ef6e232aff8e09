// Waits in XFS, btrfs and NFS have a reason. The first two lie in files on the guest's disk, and
// the guest's own kernel serves NFS on loopback.
import assert from "node:assert/strict";
import fs from "node:fs";

import { GUEST, live, record } from "../live/live.js";
import { BINARY, Folded, ROOT, scratch, succeed } from "../support/product.js";
import "./guest.js";

const shell = (script) => succeed("sh", ["-ec", script]).stdout;

function loadModule(name) {
	const pattern = `${name.replace(/[-_]/g, "[-_]")}.ko`;
	const file = succeed("find", [`${ROOT}build/vm/${GUEST}`, "-name", pattern]).stdout.trim();
	if (fs.existsSync(`/sys/module/${name.replaceAll("-", "_")}`)) return;
	assert.ok(file, `the guest has no module ${name}; remove build/vm, and it is unpacked again`);
	const needed = /\0depends=([^\0]*)/.exec(fs.readFileSync(file, "latin1"))[1];
	needed.split(",").filter(Boolean).forEach(loadModule);
	succeed("/run/busybox", ["insmod", file]);
}

/** Four processes make, sync and rename files in one folder. Then they are read from a cold cache. */
function recordWork(mount) {
	const folder = fs.mkdtempSync(scratch("mount-"));
	const work = (script) => {
		shell(`${mount} ${folder}`);
		const { file } = record(["--exact", "--", "sh", "-ec", `cd ${folder}; ${script}`]);
		shell(`umount ${folder}`);
		return file;
	};
	const files = [
		work(`for job in a b c d; do (
				mkdir $job; for i in $(seq 150); do echo $i > $job/$i; : > $job$i; done
				sync $job/1*0; dd if=/dev/zero of=$job/big bs=64k count=8 oflag=direct
				mv $job/2* .; sync -f .
			) & done; wait`),
		work(
			`for job in a b c d; do (ls -lR . >/dev/null; cat $job/1*0 >/dev/null; rm $job/3*) & done; wait`,
		),
	];
	return (reason) =>
		new Folded(succeed(BINARY, ["render", "-f", "--reason", reason, ...files]).stdout);
}

function assertNoneUnexplained(timeFor, frames) {
	const unexplained = timeFor("other").stacks.filter(({ text }) => frames.test(text));
	assert.deepEqual(unexplained, []);
}

function recordLocal(type) {
	const image = `/var/tmp/${type}.image`;
	["loop", type].forEach(loadModule);
	shell(`truncate -s 320M ${image}; mkfs.${type} -q ${image}`);
	try {
		return recordWork(`mount -o loop ${image}`);
	} finally {
		fs.rmSync(image);
	}
}

live("on XFS, a cold stat waits for the disk", () => {
	const timeFor = recordLocal("xfs");
	assertNoneUnexplained(timeFor, /;_*(xfs|xlog)_/);
	assert.ok(timeFor("disk").sum(/;xfs_buf_read_map_/));
});

live("on btrfs, a commit waits for the disk", () => {
	const timeFor = recordLocal("btrfs");
	assertNoneUnexplained(timeFor, /;_*btrfs_/);
	assert.ok(timeFor("disk").sum(/;btrfs_commit_transaction_/));
	assert.ok(timeFor("disk").sum(/;btrfs_search_slot_/));
});

/** Fills the kernel's tables as rpc.mountd would, with one folder as the root of NFS 4. */
function serve(folder) {
	const never = 2 ** 31 - 1;
	const [insecure, noSubtreeCheck, hasFsid] = [0x2, 0x400, 0x2000];
	const flags = insecure | noSubtreeCheck | hasFsid;
	shell("mount -t nfsd nfsd /proc/fs/nfsd");
	for (const [file, line] of [
		["fs/nfsd/versions", "-3 +4"],
		["fs/nfsd/nfsv4gracetime", "10"],
		["fs/nfsd/portlist", "tcp 2049"],
		["fs/nfsd/threads", "2"],
		["net/rpc/auth.unix.ip/channel", `nfsd 127.0.0.1 ${never} local`],
		["net/rpc/nfsd.export/channel", `local ${folder} ${never} ${flags} 65534 65534 0`],
		["net/rpc/nfsd.fh/channel", `local 1 \\x00000000 ${never} ${folder}`],
	])
		fs.writeFileSync(`/proc/${file}`, `${line}\n`);
}

live("on NFS, an open and a stat wait for the network", () => {
	["nfsd", "nfsv4"].forEach(loadModule);
	serve(fs.mkdtempSync("/var/tmp/export-"));
	const timeFor = recordWork(
		"mount -i -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/",
	);
	assertNoneUnexplained(timeFor, /;_*nfs4?_/);
	assert.ok(timeFor("network").sum(/;nfs4_file_open_|;nfs_atomic_open_/));
	assert.ok(timeFor("network").sum(/;nfs_getattr_|;nfs_lookup_/));
	assert.equal(timeFor("disk").sum(/;rpc_wait_bit_killable_/), 0);
});
