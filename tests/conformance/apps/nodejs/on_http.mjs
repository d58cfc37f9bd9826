import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { REPEATED, echo, port, release, stream, upload } from "./common.cjs";

createServer(async (req, res) => {
  const url = new URL(req.url, `http://${req.headers.host}`);
  const json = (value) => res.setHeader("Content-Type", "application/json").end(JSON.stringify(value));
  const routes = {
    "/": () => res.end("home"),
    "/upload": async () => json(await upload(req.headers, await buffer(req))),
    "/cookies": () => res.writeHead(200, REPEATED).end("set"),
    "/healthz": () => res.end("own"),
    "/empty": () => res.writeHead(204).end(),
    "/error": () => res.writeHead(500).end("failed"),
    "/stream": () => stream().pipe(res),
    "/release": () => res.end(release()),
    "/redirect": () => res.writeHead(302, { Location: "/healthz" }).end(),
    "/link": () => res.end(`${url.origin}${req.headers["x-forwarded-prefix"] ?? ""}/healthz`),
  };
  if (!url.pathname.startsWith("/echo/")) return (routes[url.pathname] ?? (() => res.writeHead(404).end()))();
  const rest = decodeURIComponent(url.pathname.slice(6));
  json(echo(req.method, rest, url.searchParams.getAll("a"), req.headers, await buffer(req)));
}).listen(port, "127.0.0.1");
