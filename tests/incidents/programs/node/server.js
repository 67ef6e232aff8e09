const childProcess = require("child_process");
const crypto = require("crypto");
const fs = require("fs");
const http = require("http");

function renderThumbnail() {
	return childProcess.execSync("sleep 0.05");
}

function loadTemplate() {
	return fs.readFileSync("slow.fifo");
}

async function readAsset() {
	return fs.promises.readFile("server.js");
}

function hashPassword() {
	return new Promise((done) => crypto.pbkdf2("pw", "salt", 200000, 32, "sha256", done));
}

function fetchPrice() {
	return new Promise((done) =>
		http.get("http://127.0.0.1:18081/", (reply) => reply.resume().on("end", done)),
	);
}

http.createServer(async function handle(request, response) {
	if (request.url === "/exec") renderThumbnail();
	if (request.url === "/read") loadTemplate();
	if (request.url === "/upstream") await fetchPrice();
	if (request.url === "/pool") {
		await hashPassword();
		await readAsset();
	}
	response.end("ok");
}).listen(18080, "127.0.0.1");
