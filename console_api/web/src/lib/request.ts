/** Turns the test panel's fields into an HTTP request or a curl command. */

import { fillRoute, isFilledRoute, type RouteValues } from "./route";
import { isJson } from "./text";

export const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] as const;

/** A test request, as it was typed. */
export interface TestRequest {
  method: string;
  path: string;
  headers: string;
  body: string;
  /** The values of the route's variables. */
  variables?: RouteValues;
}

export const hasBody = (method: string) => method !== "GET" && method !== "HEAD";

/** Reads one `Name: value` a line, and throws on a line that is not that. */
export function parseHeaders(text: string): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    if (!line.trim()) continue;
    const [, name, value = ""] = line.trim().match(/^([\w!#$%&'*+.^`|~-]+)\s*:\s*(.*)$/) ?? [];
    if (!name) throw new Error(`Line ${index + 1} of the headers is not a header. Write it as Name: value.`);
    const known = [...headers.keys()].find((each) => each.toLowerCase() === name.toLowerCase());
    headers.set(known ?? name, known ? `${headers.get(known)}, ${value}` : value);
  }
  return Object.fromEntries(headers);
}

/** What goes on the wire: an encoded subpath and query, and a Content-Type that suits the body. */
export function prepare(request: TestRequest) {
  const body = hasBody(request.method) ? request.body : "";
  const headers = parseHeaders(request.headers);
  if (body && !Object.keys(headers).some((name) => name.toLowerCase() === "content-type")) {
    headers["Content-Type"] = isJson(body) ? "application/json" : "text/plain; charset=utf-8";
  }
  return { method: request.method, ...splitPath(request.path), headers, body };
}

function splitPath(typed: string) {
  // A `#` would begin a fragment, which is never sent.
  const { pathname, search } = new URL(`http://function/${typed.trim().replace(/^\//, "").replaceAll("#", "%23")}`);
  return { subpath: pathname === "/" ? "" : pathname, query: search.slice(1) };
}

/** The parts of a function that decide how a request reaches it. */
export interface Routing {
  route?: string | null;
  match_prefix?: boolean;
  methods: string[];
}

/** Whether the typed path is the whole route, as in `/items/7`, and not something beneath it. */
export const typedWholeRoute = ({ route, match_prefix }: Routing, { path }: TestRequest) =>
  Boolean(route && !match_prefix && splitPath(path).subpath && isFilledRoute(route, splitPath(path).subpath));

/** The route with its variables filled in, and what follows it. Throws if a variable has no usable value. */
export function addressOf(fn: Routing, request: TestRequest) {
  const { subpath } = splitPath(request.path);
  if (typedWholeRoute(fn, request)) return { route: subpath, subpath: "" };
  return { route: fn.route ? fillRoute(fn.route, request.variables ?? {}) : "", subpath };
}

/** Why the function's route would not take the request, if it would not. */
export function refusalOf(fn: Routing, request: TestRequest): string | undefined {
  if (!fn.methods.includes(request.method)) return `The route does not take ${request.method}`;
  const isBeneath = splitPath(request.path).subpath && !typedWholeRoute(fn, request);
  return isBeneath && !fn.match_prefix ? "The route serves no path beneath it" : undefined;
}

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

interface CurlTarget extends Routing {
  name: string;
  namespace: string;
  url: string | null;
  host?: string | null;
}

/** Uses the public URL where its route takes the request, and otherwise the private one, which needs a token. */
export function asCurl(fn: CurlTarget, request: TestRequest, origin: string): string {
  const { name, namespace, url } = fn;
  const { method, query, headers, body } = prepare(request);
  const { route, subpath } = addressOf(fn, request);
  const isPublic = url && !fn.host && !refusalOf(fn, request);
  const atRoute = route ? `${url?.split(`/fn/${namespace}`)[0]}/fn/${namespace}${route}` : (url ?? "");
  const address = isPublic ? atRoute : `${origin}/fission-function/${namespace}/${name}`;
  const target = (subpath ? address.replace(/\/$/, "") + subpath : address) + (query && `?${query}`);
  const verb = method === "GET" ? "" : method === "HEAD" ? "--head " : `-X ${method} `;
  return [
    `curl ${/[[\]{}]/.test(target) ? "--globoff " : ""}${verb}${quote(target)}`,
    ...(isPublic ? [] : ['-H "X-Gateway-Token: $GATEWAY_TOKEN"']),
    ...Object.entries(headers).map(([header, value]) => `-H ${quote(value ? `${header}: ${value}` : `${header};`)}`),
    ...(body ? [`--data-raw ${quote(body)}`] : []),
  ].join(" \\\n  ");
}

/** A header's value as fetch takes it: its UTF-8 bytes, one character each. */
export const asHeaderBytes = (value: string) =>
  Array.from(new TextEncoder().encode(value), (byte) => String.fromCharCode(byte)).join("");
