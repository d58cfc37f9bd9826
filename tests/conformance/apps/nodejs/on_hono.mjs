import { Readable } from "node:stream";
import { Hono } from "hono";
import { REPEATED, echo, release, stream, upload } from "./common.cjs";

const app = new Hono();
const bytes = async (c) => Buffer.from(await c.req.arrayBuffer());
app.get("/", (c) => c.text("home"));
app.all("/echo/:rest{.+}", async (c) =>
  c.json(echo(c.req.method, c.req.param("rest"), c.req.queries("a"), c.req.header(), await bytes(c))),
);
app.post("/upload", async (c) => c.json(await upload(c.req.header(), await bytes(c))));
app.get("/cookies", (c) => c.text("set", 200, REPEATED));
app.get("/healthz", (c) => c.text("own"));
app.get("/empty", (c) => c.body(null, 204));
app.get("/error", () => JSON.parse("{"));
app.get("/stream", (c) => c.body(Readable.toWeb(stream())));
app.get("/release", (c) => c.text(release()));
app.get("/redirect", (c) => c.redirect("/healthz"));
app.get("/link", (c) => c.text(`${new URL(c.req.url).origin}${c.req.header("x-forwarded-prefix") ?? ""}/healthz`));

export default app;
