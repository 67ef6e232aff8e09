// Stacks that a program makes for itself.
import assert from "node:assert/strict";

import { program } from "../support/product.js";
import { live, record, UNSAMPLED } from "./live.js";

live("the only wait of a coroutine, and of a handler on its own stack, has a whole stack", () => {
	const recording = record([...UNSAMPLED, "--", program("unwind_contexts")]);
	assert.ok(recording.sum(/^[^;]*;[^;[]*;coroutine;usleep;/) > 40000, recording.text);
	assert.ok(recording.sum(/;main;.*\[signal\];on_signal;usleep;/) > 40000, recording.text);
});
