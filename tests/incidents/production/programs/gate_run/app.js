// A price from the gateway, and a health check.
const http = require("node:http");

const agent = new http.Agent({ keepAlive: true });

function handle(request, response) {
	if (request.url === "/health") response.end("ok");
	else http.get("http://127.0.0.1:18081/price", { agent }, (reply) => reply.pipe(response));
}

http.createServer(handle).listen(18080, "127.0.0.1");
