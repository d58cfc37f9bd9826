// Loads a handler into the image's Express server, and translates each call.
import { keepBodies, makeContext, makeEvent, routeVariables, takesEvent } from "./event.mjs";
import { attempt, cause, LoadError, NOT_LOADED } from "./failure.mjs";
import { PLAIN_TEXT, wrapServer } from "./front.mjs";
import { enter, imageServer, importEntry, settings } from "./project.mjs";
import { isData, toReply } from "./reply.mjs";

const RETRY_MS = 10_000;

async function findHandler() {
  const { file, symbol } = settings;
  const module = await importEntry();
  const exported = module.default;
  const named = (name) => [exported?.[name], module[name]];
  const candidates = symbol ? named(symbol) : [exported, ...["handler", "main", "default"].flatMap(named)];
  const found = candidates.find((each) => typeof each === "function");
  if (!found) throw new LoadError(`${file} exports no function${symbol ? ` named ${symbol}` : ", handler, main or default"}`);
  if (found.use && found.listen) throw new LoadError(`${file} exports a web application. Name it app, to have it served.`);
  return { handler: found === exported ? found : found.bind(exported), wantsEvent: takesEvent(found) };
}

// A handler with two parameters may call back or return.
function callOrWait(context) {
  return new Promise((resolve, reject) => {
    const callback = (status, body, headers) => status && resolve({ status, body, headers });
    context.response.once("close", () => resolve(undefined));
    Promise.resolve(handler(context, callback)).then((result) => isData(result) && resolve(result), reject);
  });
}

// As on Lambda, a third parameter is `callback(error, result)`.
async function callWithEvent(context) {
  const event = await makeEvent(context);
  return new Promise((resolve, reject) => {
    const returned = handler(event, makeContext(context), (error, result) => (error ? reject(error) : resolve(result)));
    if (handler.length < 3 || returned?.then || isData(returned)) resolve(returned);
  });
}

const server = imageServer();
let handler, call, retryAt;

async function load() {
  retryAt = Infinity;
  const found = await attempt(findHandler);
  retryAt = performance.now() + RETRY_MS;
  if (!found) return;
  if (found.wantsEvent) keepBodies(server);
  handler = found.handler;
  call = found.wantsEvent ? callWithEvent : handler.length >= 2 ? callOrWait : handler;
}

function notLoaded() {
  if (performance.now() >= retryAt) load();
  return { status: 500, headers: { "Content-Type": PLAIN_TEXT }, body: NOT_LOADED };
}

enter();
await load();
wrapServer(server, () => cause);

// The server passes the context only to a function that declares exactly one parameter.
export default async function (context, ...peers) {
  if (peers.length) return handler ? handler(context, ...peers) : context.close(); // a WebSocket
  if (!handler) return notLoaded();
  const { request, response } = context;
  let piped = false;
  response.once("pipe", () => (piped = true));
  request.params = routeVariables(request);
  try {
    const result = await call(context);
    if (response.headersSent || piped) return {}; // without a status, the server leaves the response alone
    return await toReply(result === response ? undefined : result, response);
  } catch (error) {
    console.error(error);
    if (!response.headersSent) return { status: 500, body: "Internal server error" };
    response.destroy();
    return {};
  }
}
