// Shows an application the address that its caller used, from the headers that the router and the gateway add.
import { unescape } from "node:querystring";

const PLAIN_PATH = /^(?:\/[^/\\]+)*$/;
const withoutQuery = (url) => (url.includes("?") ? url.slice(0, url.indexOf("?")) : url);

// The path that was called, as its mount point and the rest. The router decodes a %2F in the rest; this keeps it.
function split(called, arrived) {
  if (called.endsWith(arrived)) return [called.slice(0, -arrived.length), arrived];
  if (arrived === "/") return [called, arrived];
  const wanted = unescape(arrived);
  for (let at = called.indexOf("/", 1), tries = 0; at > 0 && tries < 32; at = called.indexOf("/", at + 1), tries++) {
    if (unescape(called.slice(at)) === wanted) return [called.slice(0, at), called.slice(at)];
  }
  return ["", arrived];
}

// Puts the mount point in front of a redirect such as `/login`, unless the application has done so.
function underMount(mount, location) {
  const isOwn = typeof location === "string" && /^\/(?!\/)/.test(location);
  return isOwn && !`${location.split(/[?#]/)[0]}/`.startsWith(`${mount}/`) ? mount + location : location;
}

function redirectUnderMount(mount, response) {
  const { writeHead } = response;
  response.writeHead = function (status, ...rest) {
    if (status !== 200) {
      const fixed = (name, value) => (String(name).toLowerCase() === "location" ? underMount(mount, value) : value);
      if (this.hasHeader("location")) this.setHeader("Location", underMount(mount, this.getHeader("location")));
      rest = rest.map((given) => {
        if (Array.isArray(given)) return given.map((value, at) => (at % 2 ? fixed(given[at - 1], value) : value));
        if (typeof given !== "object" || given === null) return given;
        return Object.fromEntries(Object.entries(given).map(([name, value]) => [name, fixed(name, value)]));
      });
    }
    return writeHead.call(this, status, ...rest);
  };
}

function restoreHost({ headers, rawHeaders }) {
  const named = headers["x-forwarded-host"] || /\bhost="?([^";,]+)/i.exec(headers.forwarded ?? "")?.[1];
  if (!named) return;
  headers.host = named.includes(",") ? named.split(",")[0].trim() : named;
  for (let at = 0; at < rawHeaders.length; at += 2) {
    if (rawHeaders[at].length === 4 && rawHeaders[at].toLowerCase() === "host") rawHeaders[at + 1] = headers.host;
  }
}

export function mount(request, response) {
  restoreHost(request);
  const called = request.headers["x-fission-gateway-path"] ?? request.headers["x-fission-full-url"];
  if (!called) return;
  const arrived = withoutQuery(request.url);
  const [taken, rest] = split(withoutQuery(called), arrived);
  const base = taken.endsWith("/") ? taken.slice(0, -1) : taken;
  if (!base || !PLAIN_PATH.test(base)) return;
  if (rest !== arrived) request.url = rest + request.url.slice(arrived.length);
  // Express keeps `baseUrl`, as for an application that another has mounted. The other frameworks have no such notion.
  request.baseUrl = request.headers["x-forwarded-prefix"] = base;
  if (response) redirectUnderMount(base, response);
}
