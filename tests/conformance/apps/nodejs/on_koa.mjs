import { buffer } from "node:stream/consumers";
import Koa from "koa";
import { REPEATED, echo, release, stream, upload } from "./common.cjs";

const routes = {
  "/": () => "home",
  "/upload": async (ctx) => upload(ctx.headers, await buffer(ctx.req)),
  "/cookies": (ctx) => (ctx.set(REPEATED), "set"),
  "/healthz": () => "own",
  "/empty": () => null,
  "/error": () => JSON.parse("{"),
  "/stream": stream,
  "/release": release,
  "/redirect": (ctx) => (ctx.redirect("/healthz"), "moved"),
  "/link": (ctx) => `http://${ctx.host}${ctx.get("x-forwarded-prefix")}/healthz`,
};

export const app = new Koa().use(async (ctx) => {
  if (ctx.path.startsWith("/echo/")) {
    ctx.body = echo(ctx.method, decodeURIComponent(ctx.path.slice(6)), ctx.query.a, ctx.headers, await buffer(ctx.req));
  } else if (routes[ctx.path]) {
    ctx.body = await routes[ctx.path](ctx);
  }
});
