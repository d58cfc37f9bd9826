// Serves an application in place of the image's Express, which would parse, limit and log each request first.
import fs from "node:fs";
import http from "node:http";
import Module from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { attempt, cause, LoadError, NOT_LOADED } from "./failure.mjs";
import { PLAIN_TEXT, wrapServer } from "./front.mjs";
import { mount } from "./mount.mjs";
import { ENTRY, enter, imageServer, importEntry, PROJECT, settings } from "./project.mjs";

// Longer than the router keeps an idle connection, so that it never sends on one that is being closed.
const KEEP_ALIVE_MS = 120_000;
const BEFORE_EXPORT_MS = 10_000;
const LISTEN_MS = 60_000;
const SHUTDOWN_MS = 5_000;
const EXPORTS = ["default", "app", "server", "application", "fastify", "api"];
const FACTORIES = ["createApp", "buildApp", "makeApp", "createServer", "buildServer", "build"];

// The application's server gets a free port of its own, on loopback. It is the one that asks for PORT, if the code
// reads that variable, and otherwise the first. Any other, such as one for metrics, listens where it asks to.
function catchListen() {
  const { listen } = http.Server.prototype;
  return new Promise((resolve) => {
    http.Server.prototype.listen = function (...given) {
      const port = given[0]?.port ?? given[0];
      if (settings.reads_port && String(port) !== process.env.PORT) return listen.apply(this, given);
      delete http.Server.prototype.listen;
      console.log(`Fission's requests go to the server that asked for port ${typeof port === "function" ? 0 : port}.`);
      this.once("listening", () => resolve(this));
      return listen.call(this, 0, "127.0.0.1", given.find((each) => typeof each === "function"));
    };
  });
}

const requireFrom = (folder) => Module.createRequire(path.join(folder, "package.json"));

// As `npm start` would: some code listens only when it is the main module.
async function runEntry(source) {
  process.argv[1] = ENTRY;
  for (const name of settings.preloads) await import(pathToFileURL(requireFrom(PROJECT).resolve(name)));
  return /\brequire\.main\b/.test(source) ? { default: Module._load(ENTRY, null, true) } : importEntry();
}

async function serverOf(value) {
  if (value instanceof http.Server) return value;
  if (value?.server instanceof http.Server && value.ready) return value.ready().then(() => value.server); // Fastify
  if (value?.callback && value.use) return http.createServer(value.callback()); // Koa
  if (typeof value === "function" && /^[^(]*\(\s*fastify\b/.test(value)) { // a plugin, as `fastify start` takes
    const app = requireFrom(path.dirname(ENTRY))("fastify")();
    await app.register(value);
    return serverOf(app);
  }
  if (typeof value === "function") return value.length >= 2 ? http.createServer(value) : undefined; // Express too
  if (typeof value?.fetch === "function") return (await import("@hono/node-server")).createAdaptorServer({ fetch: value.fetch });
  return undefined;
}

async function exportedServer(module, mayCallFactory) {
  const named = (name) => [module.default?.[name], module[name]];
  const { symbol } = settings;
  const candidates = (symbol ? [symbol] : [...EXPORTS, ...FACTORIES]).flatMap(named).filter(Boolean);
  for (const each of candidates) {
    const server = await serverOf(each instanceof Promise ? await each : each);
    if (server) return server;
  }
  const factory = candidates.find((each) => typeof each === "function");
  return factory && mayCallFactory ? serverOf(await factory()) : undefined;
}

const after = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds).unref());

async function findServer() {
  const listening = catchListen();
  const module = await runEntry(fs.readFileSync(ENTRY, "utf8"));
  // Code that listens may first connect to its database, and add its routes only then.
  const listenedWithin = (milliseconds) => Promise.race([listening, after(milliseconds)]);
  const server = settings.listens ? await listenedWithin(BEFORE_EXPORT_MS) : undefined;
  const found = server ?? (await exportedServer(module, !settings.listens)) ?? (await listenedWithin(LISTEN_MS));
  delete http.Server.prototype.listen;
  if (found) return found;
  throw new LoadError(`${settings.file} exports no application, and did not listen${settings.reads_port ? " on PORT" : ""} in ${LISTEN_MS / 1000} s`);
}

// Under `node`, an error that nothing catches ends the start. The image's server would only log it.
function load(fail) {
  process.on("uncaughtException", fail);
  return findServer().finally(() => process.off("uncaughtException", fail));
}

const notLoaded = () => http.createServer((_, response) => response.writeHead(500, { "Content-Type": PLAIN_TEXT }).end(NOT_LOADED));

function takeOver(outer, own) {
  outer.keepAliveTimeout = KEEP_ALIVE_MS;
  outer.removeAllListeners("request").on("request", (request, response) => {
    // A restarted fetcher asks for the function again, and the pod is not ready until that succeeds.
    const isFetcher = request.url === "/v2/specialize" && request.method === "POST" && !request.headers["x-fission-full-url"];
    if (isFetcher) return response.writeHead(202).end();
    mount(request, response);
    own.emit("request", request, response);
  });
  outer.removeAllListeners("upgrade").on("upgrade", (request, socket, head) => {
    mount(request);
    if (!own.emit("upgrade", request, socket, head)) socket.destroy();
  });
  // The image's timers would keep the process alive after an application's own handler has closed its server.
  const hasOwnHandler = () => process.listenerCount("SIGTERM") > 0;
  process.prependOnceListener("SIGTERM", () => {
    const waits = hasOwnHandler();
    outer.close(() => waits || process.exit());
    setTimeout(() => process.exit(), SHUTDOWN_MS);
  });
}

const outer = imageServer();
enter();
process.env.PORT ||= String(outer.address().port);
process.env.NODE_ENV ||= "production"; // Otherwise Express shows its callers a stack trace.
takeOver(outer, (await attempt(load)) ?? notLoaded());
wrapServer(outer, () => cause);

// The image's server wants a function, and has no request left to call it with.
export default function () {}
