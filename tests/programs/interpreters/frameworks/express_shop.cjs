// express_shop.cjs HOST:PORT. /price/MICROSECONDS blocks that long, and /stack answers with the stack
// of that wait.
const express = require("express");

const cell = new Int32Array(new SharedArrayBuffer(4));

function ownStack() {
	Error.stackTraceLimit = Infinity;
	Error.prepareStackTrace = (error, sites) => sites.filter((site) => site.getFileName());
	return new Error().stack.slice(1).map((site) => site.getFunctionName() ?? "(anonymous)");
}

function fetch_price(nap) {
	return nap ? Atomics.wait(cell, 0, 0, nap / 1000) : ownStack().join("\n");
}

function show(request, response) {
	response.send(fetch_price(request.params.nap));
}

const [host, port] = process.argv[2].split(":");
express().use(express.json()).get(["/price/:nap", "/stack"], show).listen(port, host);
