// handlers.cjs MODE [PORT]: servers whose handlers have the shapes of common frameworks. The mode
// `peer` answers after 10 ms, and the others call that one at PORT.
const http = require("node:http");
const net = require("node:net");
const { setTimeout: pause } = require("node:timers/promises");

const [mode, port] = process.argv.slice(2);

function ask_peer(done) {
	const socket = net.connect(port, "127.0.0.1", function send_query() {
		socket.write("GET / HTTP/1.0\r\n\r\n");
	});
	socket.once("data", () => done(socket.destroy()));
}

/** As in Koa, one function wraps each layer, and the response is a late property of a context. */
async function wrap(context, depth) {
	await (depth ? layer(context, depth) : back_off());
}

async function layer(context, depth) {
	await wrap(context, depth - 1);
}

async function back_off() {
	await pause(30);
}

function render() {
	for (const end = performance.now() + 10; performance.now() < end;);
}

async function look_up() {
	await new Promise((resolve) => setImmediate(() => resolve()));
}

const handlers = {
	peer: (request, response) => setTimeout(() => response.end("ok"), 10),
	callbacks: (request, response) => ask_peer(() => response.end("ok")),
	layers: (request, response) => {
		const context = Object.assign(Object.create({}), { a: 0, b: 0, c: 0, request, response });
		wrap(context, 3).then(() => response.end("ok"));
	},
	busy: async (request, response) => {
		await look_up();
		render();
		await look_up();
		response.end("ok");
	},
};
const server = http.createServer(handlers[mode]).listen(0, "127.0.0.1", () => {
	console.log("ready", server.address().port);
});
