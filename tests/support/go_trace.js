// Go's own trace of its goroutines, in a form that ours can be compared with.

/** Go's trace hides most of the runtime's own functions, so they are left out on both sides. */
export const withoutRuntime = (stack) =>
	stack
		.split(";")
		.filter((frame) => !frame.startsWith("runtime."))
		.join(";");

/** Each goroutine's id, creator and stack, as "outer (file:line);inner (file:line);[reason]". */
export function goroutinesOfTrace(trace) {
	return [...trace.matchAll(/^goroutine (\d+) \[([^\],]+).*\n((?:.+\n)+)/gm)].map(
		([, id, reason, body]) => {
			const [calls, creator] = body.split("created by ");
			const frames = [...calls.matchAll(/^(.+)\([^(]*\)\n\t\S*?([^/\s]+:\d+)/gm)].map(
				([, name, place]) => `${name} (${place})`,
			);
			return {
				id: Number(id),
				creator: creator?.split(/\s/)[0],
				stack: withoutRuntime([...frames.reverse(), `[${reason}]`].join(";")),
			};
		},
	);
}
