import { buffer } from "node:stream/consumers";
import Fastify from "fastify";
import { REPEATED, echo, port, release, stream, upload } from "./common.cjs";

async function start() {
  const app = Fastify();
  await new Promise((resolve) => setTimeout(resolve, 50)); // as when it first connects to a database
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (request, payload) => buffer(payload));
  app.get("/", () => "home");
  app.all("/echo/*", ({ method, params, query, headers, body }) => echo(method, params["*"], query.a, headers, body ?? ""));
  app.post("/upload", ({ headers, body }) => upload(headers, body));
  app.get("/cookies", (request, reply) => reply.headers(REPEATED).send("set"));
  app.get("/healthz", () => "own");
  app.get("/empty", (request, reply) => reply.code(204).send());
  app.get("/error", () => Promise.reject(new Error("failed")));
  app.get("/stream", (request, reply) => reply.send(stream()));
  app.get("/release", release);
  app.get("/redirect", (request, reply) => reply.redirect("/healthz"));
  app.get("/link", ({ host, headers }) => `http://${host}${headers["x-forwarded-prefix"] ?? ""}/healthz`);
  await app.listen({ port, host: "127.0.0.1" });
}

start();
