// Route variables, and the `event` and `context` of a handler that was written for AWS Lambda.
import { finished } from "node:stream/promises";
import { imageServer, settings } from "./project.mjs";

const PARAMETER_PREFIX = "x-fission-params-";
const bodies = new WeakMap();

// The variables by their names in lower case, and also as the route spells them.
export function routeVariables({ headers }) {
  const params = {};
  for (const name of Object.keys(headers).filter((each) => each.startsWith(PARAMETER_PREFIX))) {
    params[name.slice(PARAMETER_PREFIX.length)] = Buffer.from(headers[name], "latin1").toString();
  }
  for (const name of settings.variables ?? []) {
    if (Object.hasOwn(params, name.toLowerCase())) params[name] = params[name.toLowerCase()];
  }
  return params;
}

// Decided by the names of its parameters: Fission's own form, `(context, callback)`, has as many.
export function takesEvent(handler) {
  const source = String(handler);
  const [, list = ""] = /^(?:async\s*)?(?:function\b[^(]*|[\w$]*\s*)\(([^)]*)\)/.exec(source) ?? [];
  const bare = /^(?:async\s+)?([\w$]+)\s*=>/.exec(source)?.[1];
  const [first, second = ""] = (bare ?? list).replace(/\{[^}]*\}/, "{}").split(",").map((name) => name.trim());
  if (/^_*(context|ctx)\d*$/.test(second)) return true;
  const usesExpress = /\b(evt|event)\.(request|response)\b|\b(request|response)\b[^;=]*\}\s*=/.test(source);
  return /^_*(evt|event)$/.test(first) && /^_*$/.test(second) && !usesExpress;
}

// Express parses a body and drops its bytes, which an event must have: webhooks are signed over them.
export function keepBodies(server = imageServer()) {
  server?.prependListener("request", (request) => {
    const chunks = [];
    bodies.set(request, chunks);
    request.on("data", (chunk) => chunks.push(chunk));
  });
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export async function makeEvent({ request, response }) {
  if (!request.readableEnded) await finished(request.resume());
  const data = Buffer.concat(bodies.get(request) ?? []);
  const text = data.toString();
  const isBase64Encoded = !Buffer.from(text).equals(data);
  const search = new URLSearchParams(request.url.replace(/^[^?]*/, ""));
  const byKey = (read) => Object.fromEntries([...search.keys()].map((key) => [key, read(key)]));
  const query = byKey((key) => search.get(key));
  const event = {
    method: request.method,
    path: request.path,
    query,
    params: request.params,
    headers: request.headers,
    body: isBase64Encoded ? data.toString("base64") : text,
    json: parsed(text),
    isBase64Encoded,
    httpMethod: request.method,
    queryStringParameters: query,
    multiValueQueryStringParameters: byKey((key) => search.getAll(key)),
    pathParameters: request.params,
  };
  return Object.defineProperties(event, { request: { value: request }, response: { value: response } });
}

export function makeContext({ request }) {
  const name = request.headers["x-fission-function-name"];
  const context = { function_name: name, functionName: name, namespace: request.headers["x-fission-function-namespace"] };
  return Object.defineProperty(context, "request", { value: request });
}
