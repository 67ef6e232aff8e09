// journal.js SECONDS: a slow synchronous write in an event loop.
import fs from "node:fs";

const name = `/var/tmp/offcpu-test-${process.pid}`;
const journal = fs.openSync(name, "w");
const end = Date.now() + process.argv[2] * 1000;

function writeJournal() {
	fs.writeSync(journal, Buffer.alloc(65536));
	fs.fsyncSync(journal);
}

function handleOrder() {
	writeJournal();
	if (Date.now() < end) setTimeout(handleOrder, 2);
}

fs.unlinkSync(name);
console.log("ready");
setTimeout(handleOrder, 2);
