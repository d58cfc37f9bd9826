/** Turns the test panel's fields into an HTTP request or a curl command. */

import { isJson } from "./text";

export const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] as const;

/** A test request, as it was typed. */
export interface TestRequest {
  method: string;
  path: string;
  headers: string;
  body: string;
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
  const { pathname, search } = new URL(`http://function/${request.path.trim().replace(/^\//, "")}`);
  return { method: request.method, subpath: pathname === "/" ? "" : pathname, query: search.slice(1), headers, body };
}

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

interface CurlTarget {
  name: string;
  namespace: string;
  url: string | null;
  methods: string[];
}

/** Uses the public URL where its route takes the request, and otherwise the private one, which needs a token. */
export function asCurl({ name, namespace, url, methods }: CurlTarget, request: TestRequest, origin: string): string {
  const { method, subpath, query, headers, body } = prepare(request);
  const isPublic = url && !subpath && !url.includes("{") && methods.includes(method);
  const target =
    (isPublic ? url : `${origin}/fission-function/${namespace}/${name}${subpath}`) + (query && `?${query}`);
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
