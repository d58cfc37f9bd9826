// What the Node.js applications of the conformance suite share.
const { createHash } = require("node:crypto");
const { Readable } = require("node:stream");

let release;
const released = new Promise((resolve) => (release = resolve));

exports.release = () => (release(), "released");
exports.REPEATED = { "Set-Cookie": ["a=1; Path=/", "b=2; Path=/"], Vary: ["Accept", "Cookie"] };
exports.port = Number(process.env.PORT ?? 3000);

exports.echo = (method, rest, query, headers, body) => ({
  method,
  rest,
  query: [query ?? []].flat(),
  many: headers["x-many"]?.split(", ") ?? [],
  cookies: Object.fromEntries(headers.cookie?.split("; ").map((pair) => pair.split("=")) ?? []),
  body: createHash("sha256").update(body).digest("hex"),
});

exports.upload = async (headers, body) => {
  const form = await new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
  return [form.get("note"), form.get("file").name, form.get("file").size];
};

async function* parts() {
  yield Buffer.from("first\n");
  await released;
  yield Buffer.from("second\n");
}
exports.stream = () => Readable.from(parts());
