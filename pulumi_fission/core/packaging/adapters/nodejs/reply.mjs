// From what a handler returns to the `{status, headers, body}` that the image's server sends.
import { Readable } from "node:stream";

const ENVELOPE_KEYS = new Set(["body", "status", "statusCode", "headers", "isBase64Encoded"]);
// These count only beside `statusCode`, so that data with a key of the same name stays data.
const LAMBDA_KEYS = new Set(["cookies", "multiValueHeaders", "statusDescription"]);

const isPlain = (value) =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
// By its tag, since naming `Headers` or `Response` makes Node.js load all of `fetch`.
const isA = (value, ...tags) => tags.includes(value?.[Symbol.toStringTag]);
const isBytes = (value) => ArrayBuffer.isView(value) || isA(value, "ArrayBuffer", "Blob", "File");
const statusOf = ({ status, statusCode }) => status ?? (/^\d{3}$/.test(statusCode) ? Number(statusCode) : statusCode);

// Not the timer or the stream that an arrow function returns on its way to calling back.
export const isData = (value) =>
  isPlain(value) ||
  Array.isArray(value) ||
  isBytes(value) ||
  isA(value, "Map", "Set", "Response") ||
  ["string", "number", "boolean"].includes(typeof value);

function isEnvelope(result) {
  if (typeof result !== "object" || result === null) return false;
  const status = statusOf(result);
  const hasStatus = Number.isInteger(status) && status >= 200 && status <= 599;
  if (hasStatus && "body" in result) return true; // Fission's own form, whatever else it holds
  const isKnown = (key) => ENVELOPE_KEYS.has(key) || ("statusCode" in result && LAMBDA_KEYS.has(key));
  const headers = result.headers ?? {};
  if (!Object.keys(result).every(isKnown) || !(isPlain(headers) || isA(headers, "Headers", "Map"))) return false;
  return hasStatus || (status == null && "body" in result);
}

function headersOf({ headers, multiValueHeaders, cookies, statusCode }) {
  const all = new Map(); // by name in lower case
  const set = (name, value) => all.set(name.toLowerCase(), [name, value]);
  for (const pair of isA(headers, "Headers", "Map") ? headers : Object.entries(headers ?? {})) set(...pair);
  if (isA(headers, "Headers") && headers.has("set-cookie")) set("Set-Cookie", headers.getSetCookie());
  if (statusCode === undefined) return all;
  for (const [name, values] of Object.entries(multiValueHeaders ?? {})) set(name, values.length === 1 ? values[0] : values);
  if (Array.isArray(cookies) && cookies.length) set("Set-Cookie", [all.get("set-cookie")?.[1] ?? [], cookies].flat());
  return all;
}

function jsonForm(key, value) {
  return isA(value, "Map") ? Object.fromEntries(value) : isA(value, "Set") ? [...value] : value;
}

function asJson(value) {
  const text = JSON.stringify(value, jsonForm);
  if (text === undefined) throw new TypeError(`a ${typeof value} has no JSON form`);
  return text;
}

export async function toReply(result, response) {
  const envelope = isA(result, "Response") || isEnvelope(result) ? result : { body: result };
  const headers = headersOf(envelope);
  // fetch has already undone these.
  if (isA(result, "Response")) ["content-encoding", "content-length", "transfer-encoding"].forEach(headers.delete, headers);
  const setType = (type) => {
    if (type && !headers.has("content-type") && !response.get("Content-Type")) headers.set("", ["Content-Type", type]);
  };
  let body = envelope.isBase64Encoded ? Buffer.from(envelope.body ?? "", "base64") : envelope.body;
  if (isA(body, "ReadableStream")) {
    body = Readable.fromWeb(body);
  } else if (isA(body, "Blob", "File")) {
    setType(body.type);
    body = Buffer.from(await body.arrayBuffer());
  } else if (isBytes(body)) {
    body = Buffer.from(body.buffer ?? body, body.byteOffset, body.byteLength);
  } else if (body != null && typeof body !== "string" && !(body instanceof Readable)) {
    try {
      body = asJson(body);
    } catch (error) {
      console.error(error);
      const reason = error instanceof TypeError ? error.message.split("\n")[0] : "it has no JSON form";
      return { status: 500, headers: { "Content-Type": "text/plain" }, body: `The handler's answer cannot be sent: ${reason}.` };
    }
    setType("application/json");
  }
  return { status: statusOf(envelope) ?? (response.statusCode || 200), headers: Object.fromEntries(headers.values()), body };
}
