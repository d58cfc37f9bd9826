// Behaves as the server of Fission's node-env image.
"use strict";

const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { Readable } = require("node:stream");
const { pathToFileURL } = require("node:url");
const express = require("node:module").createRequire(path.join(process.argv.pop(), "package.json"))("express");

const EXTENSIONS = [".js", ".mjs", ".cjs"];
let handler;

// The module that an entrypoint without a file name means.
function defaultModule(folder) {
  const scripts = fs.readdirSync(folder).filter((name) => EXTENSIONS.includes(path.extname(name)));
  let declared;
  try {
    declared = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8")).main;
  } catch {
    // No manifest, or a broken one: the usual names decide.
  }
  const preferred = [declared, "index.js", "index.mjs", "index.cjs", "main.js"].find((name) => scripts.includes(name));
  return path.parse(preferred ?? scripts[0] ?? "index").name;
}

async function importFile(bare) {
  const file = path.extname(bare) ? undefined : EXTENSIONS.map((ending) => bare + ending).find(fs.existsSync);
  if (file) {
    try {
      return await import(pathToFileURL(file));
    } catch (error) {
      // The real server hides this cause, and reports only the next attempt: the path without an extension.
      console.error(error);
    }
  }
  return import(pathToFileURL(bare));
}

async function specialize(response, filepath, entrypoint) {
  if (handler) return response.status(400).send("Not a generic container");
  // A bare word names a file, not a function, and whatever follows a second dot is dropped.
  const [file, name] = (entrypoint ?? "").trim() ? entrypoint.split(".") : [];
  let found;
  try {
    const isFile = fs.statSync(filepath).isFile();
    const loaded = await importFile(isFile ? filepath : path.join(filepath, file || defaultModule(filepath)));
    found = name ? loaded[name] || loaded.default?.[name] : loaded.default || loaded;
  } catch (error) {
    console.error(`user code load error: ${error}`);
    found = error;
  }
  if (typeof found !== "function") return response.status(500).send(JSON.stringify(found));
  handler = found;
  return response.status(202).send();
}

function call(request, response) {
  if (!handler) return response.status(500).send("Generic container: no requests supported");
  const context = { request, response };
  const reply = (status, body, headers) => {
    // As on Fission, a reply without a status is never sent, and the caller waits for its timeout.
    if (!status) return;
    response.set(headers || {}).status(status);
    if (body instanceof Readable) body.pipe(response);
    else response.send(body);
  };
  const fail = (error) => {
    console.error(`Function error: ${error}`);
    reply(500, "Internal server error");
  };
  if (handler.length > 1) {
    try {
      handler(context, reply);
    } catch (error) {
      fail(error);
    }
  } else {
    Promise.resolve(handler.length ? handler(context) : handler())
      .then(({ status, body, headers }) => reply(status, body, headers))
      .catch(fail);
  }
}

const limit = process.env.BODY_PARSER_LIMIT || "1mb";
const app = express()
  .use(express.urlencoded({ extended: false, limit }), express.json({ limit }))
  .use(express.raw({ limit }), express.text({ type: "text/*", limit }))
  .post("/specialize", (_, response) => specialize(response, path.join(process.env.USERFUNCVOL, "user")))
  .post("/v2/specialize", ({ body }, response) => specialize(response, body.filepath, body.functionName))
  .use(call);

// As in the image, a timer keeps the process alive after its server has closed.
setInterval(() => {}, 60_000);
process.on("uncaughtException", (error) => console.error(`Caught exception: ${error}`));
http
  .createServer(app)
  .on("error", (error) => {
    console.error(error);
    process.exit(1);
  })
  .listen({ host: "127.0.0.1", port: Number(process.env.RUNTIME_PORT), backlog: 1024 });
