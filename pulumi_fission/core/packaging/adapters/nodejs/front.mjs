// Wraps the image's server: answers a deployer's probe, adds the revision header to every answer, and limits calls.
import http from "node:http";
import path from "node:path";
import { readSetting, secretFolders, settings } from "./project.mjs";
import { limit } from "./time_limit.mjs";

const PROBE_HEADER = "x-fission-app-probe";
const PROBE_STATUS = 226;
const REVISION_HEADER = "X-App-Revision";
export const PLAIN_TEXT = "text/plain; charset=utf-8";

const revision = readSetting("revision", /^[!-~]+$/);
const secretNames = secretFolders().map((folder) => path.basename(folder)).sort();
const isRevision = (name) => name?.length === REVISION_HEADER.length && name.toLowerCase() === "x-app-revision";

// `writeHead` takes an object, a list of pairs, or a flat list.
function withRevision(headers) {
  if (Array.isArray(headers[0])) return [...headers.filter(([name]) => !isRevision(name)), [REVISION_HEADER, revision]];
  if (Array.isArray(headers)) return [...headers.filter((_, at) => !isRevision(headers[at - (at % 2)])), REVISION_HEADER, revision];
  const copy = { [REVISION_HEADER]: revision };
  for (const name of Object.keys(headers)) if (!isRevision(name)) copy[name] = headers[name];
  return copy;
}

// Node.js calls it for every answer, also when the code does not.
function writeHead(status, reason, headers) {
  if (typeof reason !== "string") [reason, headers] = [undefined, headers ?? reason];
  if (headers) headers = withRevision(headers);
  else if (!this.headersSent) this.setHeader(REVISION_HEADER, revision);
  return http.ServerResponse.prototype.writeHead.call(this, status, reason, headers);
}

async function answerProbe(token, response, cause) {
  const { createHash, timingSafeEqual } = await import("node:crypto");
  const [given, wanted] = [createHash("sha256").update(token).digest(), Buffer.from(settings.token_sha256, "hex")];
  const isDeployer = given.length === wanted.length && timingSafeEqual(given, wanted);
  const body = isDeployer ? `${[cause === undefined ? "loaded" : "failed", ...secretNames].join(" ")}\n${cause ?? ""}` : "";
  const headers = { "Content-Type": PLAIN_TEXT, "Content-Length": Buffer.byteLength(body), "Cache-Control": "no-store" };
  // Closing makes the router let go of a pod that is being replaced.
  response.writeHead(PROBE_STATUS, { ...headers, Connection: "close" }).end(body);
}

// `cause()` says why the code is not loaded, if it is not.
export function wrapServer(server, cause) {
  const { emit } = server;
  server.emit = function (event, request, reply) {
    if (event === "request") reply.writeHead = writeHead;
    const token = (event === "request" || event === "upgrade") && request.headers[PROBE_HEADER];
    if (!token && event === "request") limit(reply);
    if (!token) return emit.apply(this, arguments);
    if (event === "request") answerProbe(token, reply, cause());
    else reply.destroy();
    return true;
  };
}
