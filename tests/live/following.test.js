// The processes that a target waits for, and the network on the way there.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { Background, withProgram } from "../support/processes.js";
import { BINARY, ROOT, asFolded, assertNear, run, scratch, succeed } from "../support/product.js";
import { live, onHost, reportOf, startRecording, storm } from "./live.js";
import { unixSocket } from "./requests.js";

const PYTHON = "/usr/bin/python3";
const script = (name) => path.join(ROOT, "tests/programs/following", name);
const PEER = script("peer.py");
const ANY_PORT = "127.0.0.1:0";

const inNamespace = (pid) => ["nsenter", "-t", String(pid), "-n"];

/** Runs peer.py, after the words of `prefix`, until it has printed a line that matches. */
function withPeer(args, ready, use, prefix = []) {
	const [command, ...rest] = [...prefix, PYTHON, PEER, ...args];
	return withProgram(command, rest, async (peer) => use(peer, (await peer.says(ready))[1]));
}

const withServer = (address, use, prefix) =>
	withPeer(["serve", address], /ready (\S+)\n/, use, prefix);
const withCaller = (args, use, prefix) => withPeer(["call", ...args], /ready/, use, prefix);
const withNamespace = (use) =>
	withProgram("unshare", ["-n", "sh", "-c", "echo ready; exec sleep 600"], ({ pid }) => use(pid));

/** With its messages. */
function record(args) {
	const file = scratch(`following-${record.count++}.folded`);
	return { file, stderr: succeed(BINARY, ["record", "-o", file, ...args]).stderr };
}
record.count = 0;

function recordFor(seconds, pid, ...args) {
	const recording = record(["-p", pid, "-d", seconds, ...args]);
	const report = reportOf(recording);
	return { recording, report, finding: report.findings[0] };
}

for (const [kind, address] of [
	["TCP", () => ANY_PORT],
	["a Unix socket", unixSocket],
])
	live(`a call over ${kind} is followed, and charged with no other client's waits`, () =>
		withServer(address(), (server, where) =>
			withCaller([where, "o", "1000", "4"], () =>
				withCaller([where, "n"], (caller) => {
					const { recording, report, finding } = recordFor(1.5, caller.pid);
					const [callee] = finding.callees;

					assert.deepEqual(
						[finding.function, callee.process, callee.function, callee.reason],
						[
							"ask_peer (peer.py)",
							`python3 (PID ${server.pid})`,
							"nap (peer.py)",
							"sleep",
						],
					);
					assert.deepEqual(
						report.followed.map(({ pids }) => pids),
						[[server.pid]],
					);
					assert.ok(report.followed[0].other_requests > 0);
					assertNear(report.followed[0].requests.mean_ns / callee.call_mean_ns, 1, 0.1);
					assert.match(
						recording.stderr,
						new RegExp(`Following python3 \\(PID ${server.pid}\\)`),
					);
					assert.doesNotMatch(fs.readFileSync(recording.file, "utf8"), /^[^#].*;nap/m);
					assert.match(
						asFolded("--metric", "followed", recording.file),
						/^[^#].*;nap \(/m,
					);

					const page = scratch(`followed ${kind}.html`);
					run(["report", "-o", page, recording.file]);
					assert.equal(reportOf({ file: page }).findings[0].sentence, finding.sentence);
				}),
			),
		),
	);

onHost("--no-follow, --no-children and -t trace nothing else", () =>
	withServer(ANY_PORT, (_, where) =>
		withCaller([where, "n"], ({ pid }) => {
			for (const args of [
				["-p", pid, "--no-follow"],
				["-p", pid, "--no-children"],
				["-t", pid],
			]) {
				const { file, stderr } = record([...args, "-d", 0.5]);
				assert.doesNotMatch(stderr, /follow/i);
				assert.doesNotMatch(fs.readFileSync(file, "utf8"), /;nap /);
			}
		}),
	),
);

live("a callee that began to hang before the recording is followed", () =>
	withServer(ANY_PORT, (server, where) =>
		withCaller([where, "h"], async (caller) => {
			await server.says(/hanging/);
			const { finding } = recordFor(1, caller.pid);

			assert.match(
				finding.sentence,
				new RegExp(`python3 \\(PID ${server.pid}\\).* in hang `),
			);
		}),
	),
);

onHost("the owner of a file's lock is named, with what it does", () => {
	const args = ["lock", scratch("locked")];
	return withPeer(args, /locked/, (owner) =>
		withPeer(args, /ready/, (waiter) =>
			assert.match(
				recordFor(1, waiter.pid).finding.sentence,
				new RegExp(
					`take_lock.*its holder, python3 \\(PID ${owner.pid}\\), sleeps in keep_lock`,
				),
			),
		),
	);
});

onHost("a reply that Nagle's algorithm holds back is put down to it", () =>
	withServer(ANY_PORT, (_, where) =>
		withCaller([where, "w"], ({ pid }) =>
			assert.match(recordFor(1, pid).finding.sentence, /Nagle/),
		),
	),
);

/** What is found of a caller whose server is at the far end of a link. */
const findingAcross = ({ delay, loss, letter, args = [] }) =>
	withNamespace((near) =>
		withNamespace((far) => {
			const [command, ...rest] = [...inNamespace(near), PYTHON, script("bad_link.py")];
			return withProgram(command, [...rest, far, delay, loss].map(String), () => {
				const call = (_, where) =>
					withCaller(
						[where, letter, "1000000", "4"],
						({ pid }) => recordFor(1.5, pid, ...args).finding,
						inNamespace(near),
					);
				return withServer("10.7.0.2:0", call, inNamespace(far));
			});
		}),
	);

const networkShare = (finding) => (finding.callees?.[0] ?? finding.last_call).network_share;

onHost("delay and loss are put down to the network, and a slow peer is not", async () => {
	for (const args of [[], ["--no-follow"]]) {
		const overBadLink = await findingAcross({ delay: 20, loss: 0.03, letter: "q", args });
		assert.ok(networkShare(overBadLink) > 0.5, overBadLink.sentence);
		assert.match(overBadLink.sentence, /network|round trip|sent again/);
	}

	const toSlowPeer = await findingAcross({ delay: 0, loss: 0, letter: "o" });
	assert.ok(networkShare(toSlowPeer) < 0.1, toSlowPeer.sentence);
	assert.match(toSlowPeer.sentence, /in nap_for_others/);
	assert.doesNotMatch(toSlowPeer.sentence, /network|round trip|sent again/);
});

const shellIn = (pid, commands) =>
	succeed("nsenter", ["-t", String(pid), "-n", "sh", "-ec", commands]);

/** Both clients have the same few ports, and the server sees one address for them. */
function linkThroughNat(router, server, clients) {
	[server, ...clients].forEach((pid, i) => {
		shellIn(
			router,
			`ip link add to${i} type veth peer name out netns ${pid}
			ip address add 10.8.${i}.1/24 dev to${i}; ip link set to${i} up`,
		);
		shellIn(
			pid,
			`ip address add 10.8.${i}.2/24 dev out; ip link set out up; ip route add default via 10.8.${i}.1
			echo 40000 40063 >/proc/sys/net/ipv4/ip_local_port_range`,
		);
	});
	shellIn(
		router,
		`echo 1 >/proc/sys/net/ipv4/ip_forward
		nft 'add table nat
		add chain nat in { type nat hook prerouting priority -100; }
		add chain nat out { type nat hook postrouting priority 100; }
		add rule nat in ip daddr 10.9.9.9 tcp dport 80 dnat to 10.8.0.2:8000
		add rule nat out oif to0 masquerade'`,
	);
}

async function dialThroughNat(count, router, far, clients) {
	linkThroughNat(router, far, clients);
	const dial = (pid, calls) => {
		const [command, ...rest] = [...inNamespace(pid), PYTHON, PEER, "dial", "10.9.9.9:80", "q"];
		return new Background(command, [...rest, String(calls)]);
	};
	const [ours, other] = clients.map((pid) => dial(pid, count));
	const file = scratch("nat.folded");
	// A hanging call has the server followed before the first of the others.
	const measure = async (hanging) => {
		const targets = `${ours.pid},${hanging.pid}`;
		const recorder = await startRecording(["-p", targets, "-o", file, "--budget", "off"]);
		await recorder.says(/Following/);
		for (const client of [ours, other]) client.child.stdin.end();
		assert.deepEqual([await ours.ended, await other.ended], [0, 0], ours.stderr + other.stderr);
		assert.equal(await recorder.stop("SIGINT"), 0, recorder.stderr);
		return reportOf({ file });
	};
	const call = () => withCaller(["10.9.9.9:80", "h"], measure, inNamespace(clients[0]));
	return withServer("10.8.0.2:8000", call, inNamespace(far));
}

onHost(storm("100,000 short connections through NAT are joined, and as many others are not"), () =>
	withNamespace((router) =>
		withNamespace((far) =>
			withNamespace((first) =>
				withNamespace(async (second) => {
					const count = 100000;
					const { followed } = await dialThroughNat(count, router, far, [first, second]);

					assert.deepEqual(
						followed.map((each) => [each.requests.count, each.other_requests]),
						[[count, count]],
					);
				}),
			),
		),
	),
);
