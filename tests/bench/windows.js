// How near a recording in windows comes to the truth, and to one with the hooks always on.
import { ownAccounts, under } from "../live/live.js";
import { recordFlood } from "../support/flood.js";
import { report } from "./measure.js";

const SITES = ["look_up", "render", "help"];

function describe(recording) {
	const percent = (share) => `${(share * 100).toFixed(1)}%`;
	const errors = ownAccounts(recording.printed).map(({ site, us }) =>
		Math.abs(recording.sum(under(site)) / us - 1),
	);
	const shares = SITES.map((site) => `${site} ${percent(recording.share(under(site)))}`);
	return [
		`${errors.filter((error) => error <= 0.15).length} of ${errors.length} stalls, off by at most ${percent(Math.max(...errors))}`,
		`${percent(recording.served.count / recording.requests)} of the client's count`,
		`shares: ${shares.join(", ")}`,
	].join("; ");
}

export async function windows() {
	const lines = [];
	for (const overTcp of [true, false]) {
		for (const budget of ["1", "off", "1", "off"]) {
			const options = ["--budget", budget];
			const recording = await recordFlood({ overTcp, seconds: 30, stalls: 20, options });
			lines.push(`${overTcp ? "TCP" : "Unix"}, --budget ${budget}: ${describe(recording)}`);
		}
	}
	report("A flood of 30 s, with twenty stalls of 100 ms at random times", lines);
}
