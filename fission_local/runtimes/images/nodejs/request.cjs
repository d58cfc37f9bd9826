// The part of Express 5's request that handlers use, with the body parsers that Fission's image installs.
"use strict";

const { IncomingMessage } = require("node:http");
const querystring = require("node:querystring");
const zlib = require("node:zlib");
const { mediaType } = require("./response.cjs");

const UNITS = { b: 1, kb: 2 ** 10, mb: 2 ** 20, gb: 2 ** 30 };
const [, amount, unit] = /^([\d.]+) *([kmg]?b)?$/i.exec(process.env.BODY_PARSER_LIMIT || "1mb") ?? [, 1, "mb"];
const BODY_LIMIT = Math.floor(amount * UNITS[unit?.toLowerCase() ?? "b"]);
const DECODERS = { gzip: zlib.gunzipSync, deflate: zlib.inflateSync, br: zlib.brotliDecompressSync };

const refusal = (status, reason) => Object.assign(new Error(reason), { status });

function parseJson(text) {
  if (!text) return {};
  if (!/^\s*[[{]/.test(text)) throw new Error("a JSON body must be an object or an array");
  return JSON.parse(text);
}

function matches(pattern, type) {
  const [wanted, actual] = [pattern.split("/"), type.split("/")];
  return wanted.every((part, index) => part === "*" || part === actual[index]);
}

class Request extends IncomingMessage {
  params = {};
  baseUrl = "";
  protocol = "http";
  secure = false;
  body = undefined;

  get(name) {
    const key = name.toLowerCase();
    return /^referr?er$/.test(key) ? this.headers.referrer || this.headers.referer : this.headers[key];
  }

  header(name) {
    return this.get(name);
  }

  get originalUrl() {
    return this.url;
  }

  get path() {
    return this.url.split("?")[0];
  }

  get query() {
    return querystring.parse(this.url.slice(this.path.length + 1));
  }

  get host() {
    return this.headers.host;
  }

  get hostname() {
    return this.host?.replace(/:\d+$/, "");
  }

  get ip() {
    return this.socket.remoteAddress;
  }

  get xhr() {
    return this.get("X-Requested-With")?.toLowerCase() === "xmlhttprequest";
  }

  is(...types) {
    if (!("content-length" in this.headers || "transfer-encoding" in this.headers)) return null;
    const actual = (this.get("Content-Type") ?? "").split(";")[0].trim().toLowerCase();
    const found = actual && types.flat().find((type) => matches(mediaType(type), actual));
    return found ? (found.includes("*") ? actual : found) : false;
  }

  accepts(...types) {
    const accepted = (this.get("Accept") ?? "*/*")
      .split(",")
      .map((entry) => ({ type: entry.split(";")[0].trim(), weight: Number(/;\s*q=([\d.]+)/.exec(entry)?.[1] ?? 1) }))
      .filter(({ weight }) => weight > 0)
      .sort((one, other) => other.weight - one.weight)
      .map(({ type }) => type);
    if (!types.length) return accepted;
    const offers = accepted.map((pattern) => types.flat().find((type) => matches(pattern, mediaType(type))));
    return offers.find(Boolean) ?? false;
  }

  // A body of any other type is left unread, and `body` undefined.
  async parseBody() {
    const kind = this.is("urlencoded", "json", "bin", "text/*");
    if (!kind) return;
    const bytes = await this.#read();
    const charset = /charset="?([\w-]+)/i.exec(this.get("Content-Type"))?.[1] ?? "utf-8";
    try {
      const text = () => new TextDecoder(charset).decode(bytes);
      if (kind === "bin") this.body = bytes;
      else if (kind === "json") this.body = parseJson(text());
      else if (kind === "urlencoded") this.body = { ...querystring.parse(text()) };
      else this.body = text();
    } catch (error) {
      throw refusal(error instanceof RangeError ? 415 : 400, error.message);
    }
  }

  async #read() {
    const chunks = [];
    let size = 0;
    for await (const chunk of this) if ((size += chunk.length) <= BODY_LIMIT) chunks.push(chunk);
    if (size > BODY_LIMIT) throw refusal(413, "request entity too large");
    const encoding = this.get("Content-Encoding")?.toLowerCase() ?? "identity";
    if (encoding === "identity") return Buffer.concat(chunks);
    if (!Object.hasOwn(DECODERS, encoding)) throw refusal(415, `unsupported content encoding "${encoding}"`);
    try {
      return DECODERS[encoding](Buffer.concat(chunks), { maxOutputLength: BODY_LIMIT });
    } catch (error) {
      throw refusal(error.code === "ERR_BUFFER_TOO_LARGE" ? 413 : 400, error.message);
    }
  }
}

module.exports = { Request };
