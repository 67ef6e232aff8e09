// Real servers of many protocols, each on a port of its own.
import fs from "node:fs";
import path from "node:path";

import { Background, freePort, withFolder, withPostgres } from "../support/processes.js";
import { ROOT, environment, succeed } from "../support/product.js";

/** In every request and every answer. */
export const CANARY = "canaryqzx";

const source = (name) => path.join(ROOT, "tests/programs/protocols", name);
const PYTHON = "/usr/bin/python3";

function nginxSettings(folder, ports) {
	const upstream = `location / { proxy_pass http://127.0.0.1:${ports.origin}; }`;
	const listen = (name, more = "") => `listen 127.0.0.1:${ports[name]} ${more};`;
	const tlsServers = Object.keys(ports)
		.filter((name) => name.startsWith("tls"))
		.map((name) => {
			const verifies = name.endsWith("mutual") ? "on" : "off";
			return `server { ${listen(name, "ssl")} ssl_verify_client ${verifies}; ${upstream} }`;
		});
	const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];

	return `daemon off; user root; pid nginx.pid; error_log stderr notice; events {}
		http {
			access_log off; sendfile on; ssl_protocols TLSv1.2 TLSv1.3;
			${temporary.map((name) => `${name}_temp_path ${folder};`).join(" ")}
			ssl_certificate certificate.pem; ssl_certificate_key certificate.pem;
			ssl_client_certificate certificate.pem;
			${tlsServers.join("\n")}
			server { ${listen("http2", "ssl http2")} ${upstream} }
			server { ${listen("large")} root ${folder}; try_files /large =404; }
			server {
				${listen("front_of_fastcgi")}
				location / {
					fastcgi_pass 127.0.0.1:${ports.fastcgi};
					fastcgi_param SCRIPT_FILENAME ${folder}/index.php;
					fastcgi_param REQUEST_METHOD GET;
					fastcgi_param QUERY_STRING $args;
					fastcgi_param REQUEST_URI $request_uri;
				}
			}
		}`;
}

const haproxySettings = (ports) => `
listen spliced
	mode tcp
	option splice-request
	option splice-response
	timeout connect 9s
	timeout client 9s
	timeout server 9s
	bind 127.0.0.1:${ports.spliced}
	server origin 127.0.0.1:${ports.origin}
`;

const fpmSettings = (ports) => `
[global]
error_log=/dev/null
[pool]
listen=127.0.0.1:${ports.fastcgi}
pm=static
pm.max_children=1
`;

/** Each is a command, and what it prints once it listens. */
function commands(folder, ports) {
	const file = (name, content) => {
		fs.writeFileSync(path.join(folder, name), content);
		return path.join(folder, name);
	};
	const fpm = fs.readdirSync("/usr/sbin").find((name) => name.startsWith("php-fpm"));
	const http = ["origin", "keep_alive", "closing", "chunked", "continued", "events"];
	const redis = (port) => [
		/Ready to accept/,
		...["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
		...["--enable-debug-command", "yes"],
	];

	succeed("openssl", [
		..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test".split(" "),
		...["-keyout", `${folder}/certificate.pem`, "-out", `${folder}/certificate.pem`],
	]);
	file("large", Buffer.alloc(8 << 20, CANARY));
	file("index.php", `<?php usleep(1000 * $_GET["ms"]); echo "${CANARY}";`);
	fs.mkdirSync(`${folder}/mariadb`);
	return [
		[/ready/, "node", source("origin.js"), ...http.map((name) => ports[name])],
		[/ready/, PYTHON, source("multiplexed.py"), ports.grpc_calls, ports.websocket],
		[
			/start worker process \d/,
			...["/usr/sbin/nginx", "-e", "stderr", "-p", folder],
			...["-c", file("nginx.conf", nginxSettings(folder, ports))],
		],
		[
			/Loading success/,
			...[
				"/usr/sbin/haproxy",
				"-W",
				"-db",
				"-f",
				file("haproxy.cfg", haproxySettings(ports)),
			],
		],
		[
			/ready to handle/,
			`/usr/sbin/${fpm}`,
			"-FORn",
			"-y",
			file("fpm.conf", fpmSettings(ports)),
		],
		redis(ports.redis_commands),
		redis(ports.redis_pipeline),
		[
			/ready for connections/,
			...["/usr/sbin/mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables"],
			...["--skip-innodb", "--default-storage-engine=memory", `--datadir=${folder}/mariadb`],
			...["--bind-address=127.0.0.1", `--port=${ports.mariadb}`, `--socket=${folder}/socket`],
		],
	];
}

async function distinctPorts(names) {
	const ports = new Set();
	while (ports.size < names.length) ports.add(await freePort());
	return Object.fromEntries([...ports].map((port, index) => [names[index], port]));
}

/**
 * Starts all the servers, and the named clients of clients.py. `use` gets their pids, each client's
 * port, and a function that runs the clients and returns their latencies.
 */
export async function withProtocols(names, use) {
	const ports = await distinctPorts([...names, "origin", "front_of_fastcgi"]);
	const started = [];

	async function run(folder, postgres) {
		const start = async ([ready, command, ...args]) => {
			const options = { cwd: folder, env: environment({ CANARY }) };
			const program = new Background(command, args, options);
			started.push(program);
			await program.says(ready);
			return program;
		};
		const called = { ...ports, fastcgi: ports.front_of_fastcgi };
		const targets = names.map((name) => `${name}=${called[name]}`);

		try {
			await Promise.all(commands(folder, ports).map(start));
			const clients = await start([
				/ready/,
				PYTHON,
				source("clients.py"),
				folder,
				...targets,
			]);
			return await use({
				pids: [postgres.pid, ...started.map(({ pid }) => pid)],
				ports,
				runClients: async () => {
					clients.child.stdin.write("\n");
					return JSON.parse((await clients.says(/^\{.*\}$/m))[0]);
				},
			});
		} finally {
			await started.pop().stop();
			await Promise.all(started.map((program) => program.stop("SIGTERM")));
		}
	}

	return withFolder((folder) =>
		withPostgres((postgres) => run(folder, postgres), { port: ports.postgresql, scale: 0 }),
	);
}
