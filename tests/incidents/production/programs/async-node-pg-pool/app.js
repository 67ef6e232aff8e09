const express = require("express");
const { Pool } = require("pg");

const database = new Pool({ max: process.env.FIX === "0" ? 2 : 25 });

async function loadWidget() {
	const client = await database.connect();
	try {
		return (await client.query("select pg_sleep(0.025), 42 as figure")).rows[0];
	} finally {
		client.release();
	}
}

express()
	.get("/ping", (request, response) => response.send("pong"))
	.get("/widget", async (request, response) => response.json(await loadWidget()))
	.listen(18080, "127.0.0.1");
