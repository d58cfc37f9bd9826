const { buffer } = require("node:stream/consumers");
const express = require("express");
const { REPEATED, echo, port, release, stream, upload } = require("./common.cjs");

const app = express();
app.get("/", (req, res) => res.send("home"));
app.all("/echo/*rest", async (req, res) =>
  res.json(echo(req.method, req.params.rest.join("/"), req.query.a, req.headers, await buffer(req))),
);
app.post("/upload", async (req, res) => res.json(await upload(req.headers, await buffer(req))));
app.get("/cookies", (req, res) => res.set(REPEATED).send("set"));
app.get("/healthz", (req, res) => res.send("own"));
app.get("/empty", (req, res) => res.status(204).end());
app.get("/error", () => JSON.parse("{"));
app.get("/stream", (req, res) => stream().pipe(res));
app.get("/release", (req, res) => res.send(release()));
app.get("/redirect", (req, res) => res.redirect("/healthz"));
app.get("/link", (req, res) => res.send(`${req.protocol}://${req.get("host")}${req.baseUrl}/healthz`));

if (require.main === module) app.listen(port, "127.0.0.1");
