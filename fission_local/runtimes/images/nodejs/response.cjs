// The part of Express 5's response that handlers use.
"use strict";

const { createHash } = require("node:crypto");
const { ServerResponse, STATUS_CODES } = require("node:http");

const TYPES = {
  bin: "application/octet-stream",
  css: "text/css",
  csv: "text/csv",
  html: "text/html",
  jpeg: "image/jpeg",
  jpg: "image/jpeg",
  js: "text/javascript",
  json: "application/json",
  multipart: "multipart/*",
  pdf: "application/pdf",
  png: "image/png",
  svg: "image/svg+xml",
  text: "text/plain",
  txt: "text/plain",
  urlencoded: "application/x-www-form-urlencoded",
  xml: "application/xml",
};

const mediaType = (name) => (name.includes("/") ? name : (TYPES[name.replace(/^.*\./, "")] ?? TYPES.bin));

class Response extends ServerResponse {
  locals = {};

  status(code) {
    if (!Number.isInteger(code)) throw new TypeError(`Invalid status code: ${JSON.stringify(code)}`);
    if (code < 100 || code > 999) throw new RangeError(`Invalid status code: ${code}`);
    this.statusCode = code;
    return this;
  }

  set(name, value) {
    if (typeof name !== "string") {
      for (const key of Object.keys(name)) this.set(key, name[key]);
    } else if (name.toLowerCase() === "content-type") {
      const type = mediaType(String(value));
      const needsCharset = /^(text\/|application\/(json|javascript)\b)/.test(type) && !type.includes("charset");
      this.setHeader(name, needsCharset ? `${type}; charset=utf-8` : type);
    } else {
      this.setHeader(name, Array.isArray(value) ? value.map(String) : String(value));
    }
    return this;
  }

  header(name, value) {
    return this.set(name, value);
  }

  get(name) {
    return this.getHeader(name);
  }

  append(name, value) {
    return this.set(name, [this.get(name) ?? [], value].flat());
  }

  type(name) {
    return this.set("Content-Type", name);
  }

  contentType(name) {
    return this.type(name);
  }

  location(url) {
    return this.set("Location", String(url).replace(/[^\x21-\x7e]+/g, encodeURI));
  }

  redirect(...given) {
    const [status, url] = given.length > 1 ? given : [302, given[0]];
    this.status(status).location(url).type("text");
    return this.send(`${STATUS_CODES[status]}. Redirecting to ${this.get("Location")}`);
  }

  cookie(name, value, { path = "/", domain, maxAge, expires, httpOnly, secure, sameSite } = {}) {
    const ends = maxAge === undefined ? expires : new Date(Date.now() + maxAge);
    const parts = [
      `${name}=${encodeURIComponent(typeof value === "object" ? `j:${JSON.stringify(value)}` : value)}`,
      maxAge !== undefined && `Max-Age=${Math.floor(maxAge / 1000)}`,
      domain && `Domain=${domain}`,
      `Path=${path}`,
      ends && `Expires=${ends.toUTCString()}`,
      httpOnly && "HttpOnly",
      secure && "Secure",
      sameSite && `SameSite=${sameSite === true ? "Strict" : sameSite[0].toUpperCase() + sameSite.slice(1)}`,
    ];
    return this.append("Set-Cookie", parts.filter(Boolean).join("; "));
  }

  clearCookie(name, options) {
    return this.cookie(name, "", { ...options, maxAge: undefined, expires: new Date(1) });
  }

  sendStatus(code) {
    return this.status(code).type("text").send(STATUS_CODES[code] ?? String(code));
  }

  json(value) {
    if (!this.get("Content-Type")) this.type("json");
    return this.send(JSON.stringify(value));
  }

  send(body) {
    const declared = this.get("Content-Type");
    let bytes;
    if (typeof body === "string") {
      this.setHeader("Content-Type", `${(declared ?? TYPES.html).replace(/;\s*charset=[^;]*/i, "")}; charset=utf-8`);
      bytes = Buffer.from(body);
    } else if (ArrayBuffer.isView(body)) {
      if (!declared) this.type("bin");
      bytes = Buffer.from(body);
    } else if (body === null) {
      bytes = Buffer.alloc(0);
    } else if (body !== undefined) {
      return this.json(body);
    }
    if (bytes) this.#describe(bytes);
    if (this.statusCode === 204 || this.statusCode === 304) {
      this.removeHeader("Content-Type");
      this.removeHeader("Content-Length");
    }
    this.end(bytes);
    return this;
  }

  #describe(bytes) {
    this.setHeader("Content-Length", bytes.length);
    const hash = createHash("sha1").update(bytes).digest("base64").slice(0, 27);
    if (!this.get("ETag")) this.setHeader("ETag", `W/"${bytes.length.toString(16)}-${hash}"`);
    const { method, headers } = this.req;
    const cacheable = ["GET", "HEAD"].includes(method) && this.statusCode < 300;
    const known = headers["if-none-match"] === this.get("ETag") && !/no-cache/.test(headers["cache-control"]);
    if (cacheable && known) this.statusCode = 304;
  }
}

module.exports = { Response, mediaType };
