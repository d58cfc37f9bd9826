// Runs inside Fission's Node.js image: exports the variables, loads the handler, and translates each call.
import fs from "node:fs";
import Module from "node:module";
import path from "node:path";
import { Readable } from "node:stream";
import { fileURLToPath, pathToFileURL } from "node:url";

const ENVELOPE_KEYS = new Set(["body", "status", "statusCode", "headers", "isBase64Encoded"]);
const self = fileURLToPath(import.meta.url);

function children(folder) {
  try {
    return fs.readdirSync(folder).sort().map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}

function exportVariables() {
  for (const file of children(process.env.FISSION_SECRETS_DIR || "/secrets").flatMap(children).flatMap(children)) {
    const name = path.basename(file);
    if (!/^[A-Za-z_][A-Za-z0-9_]*$/.test(name)) continue;
    try {
      process.env[name] = fs.readFileSync(file, "utf8");
    } catch (error) {
      console.error(`cannot set the variable ${name}: ${error.message}`);
    }
  }
}

async function importFile(file) {
  try {
    return await import(pathToFileURL(file).href);
  } catch (error) {
    // CommonJS beside a package.json that says "type": "module".
    const source = fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "");
    const isCommonJs = /^(module|exports|require|__dirname|__filename) is not defined/.test(error?.message);
    if (!isCommonJs || /^\s*(import|export)[\s{*]/m.test(source)) throw error;
    const module = new Module(file);
    module.filename = file;
    module.paths = Module._nodeModulePaths(path.dirname(file));
    module._compile(source, file, "commonjs");
    return { default: module.exports };
  }
}

async function load({ file, symbol }) {
  const module = await importFile(path.join(path.dirname(self), file));
  const exported = module.default;
  const named = (name) => [exported?.[name], module[name]];
  const candidates = symbol ? named(symbol) : [exported, ...["handler", "main", "default"].flatMap(named)];
  const found = candidates.find((each) => typeof each === "function");
  if (!found) throw new Error(`${file} exports no function${symbol ? ` named ${symbol}` : ", handler, main or default"}`);
  return found === exported ? found : found.bind(exported);
}

const isPlain = (value) =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));

function isEnvelope(result) {
  if (typeof result !== "object" || result === null) return false;
  const status = result.status ?? result.statusCode;
  const hasStatus = Number.isInteger(status) && status >= 200 && status <= 599;
  if (hasStatus && "body" in result) return true; // Fission's own form, whatever else it holds
  if (!Object.keys(result).every((key) => ENVELOPE_KEYS.has(key)) || !isPlain(result.headers ?? {})) return false;
  return hasStatus || (status == null && "body" in result);
}

async function toReply(result, defaultStatus) {
  if (typeof Response === "function" && result instanceof Response) {
    const headers = Object.fromEntries(result.headers);
    // fetch has already undone these.
    for (const name of ["content-encoding", "content-length", "transfer-encoding"]) delete headers[name];
    if (headers["set-cookie"]) headers["set-cookie"] = result.headers.getSetCookie();
    return { status: result.status, headers, body: result.body ? Readable.fromWeb(result.body) : "" };
  }
  const envelope = isEnvelope(result) ? result : { body: result };
  const body = envelope.isBase64Encoded ? Buffer.from(envelope.body ?? "", "base64") : envelope.body;
  const reply = { status: envelope.status ?? envelope.statusCode ?? defaultStatus, headers: envelope.headers, body };
  if (typeof body !== "number") return reply;
  return { ...reply, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...reply.headers } };
}

// A handler with two parameters may call back or return.
function callOrWait(context) {
  return new Promise((resolve, reject) => {
    const callback = (status, body, headers) => status && resolve({ status, body, headers });
    context.response.once?.("close", () => resolve(undefined));
    Promise.resolve(handler(context, callback)).then((result) => {
      // An arrow function also returns the timer or the stream that will call back.
      const isData = isPlain(result) || Array.isArray(result) || Buffer.isBuffer(result);
      if (isData || ["string", "number", "boolean"].includes(typeof result)) resolve(result);
    }, reject);
  });
}

exportVariables();
let handler;
try {
  handler = await load(JSON.parse(fs.readFileSync(self.replace(/\.mjs$/, ".json"), "utf8")));
} catch (error) {
  console.error("The function failed to load:", error); // the server reports every cause as a missing module
  throw error;
}

// The server passes the context only to a function that declares exactly one parameter.
export default async function (context, ...peers) {
  if (peers.length) return handler(context, ...peers); // a WebSocket
  const { response } = context;
  let piped = false;
  response.once?.("pipe", () => (piped = true));
  try {
    const result = await (handler.length >= 2 ? callOrWait(context) : handler(context));
    if (response.headersSent || piped) return {}; // without a status, the server leaves the response alone
    return await toReply(result === response ? undefined : result, response.statusCode || 200);
  } catch (error) {
    console.error(error);
    if (!response.headersSent) return { status: 500, body: "Internal server error" };
    response.destroy?.();
    return {};
  }
}
