// Loads a handler into the image's Express server, and translates each call.
import { keepBodies, makeContext, makeEvent, routeVariables, takesEvent } from "./event.mjs";
import { enter, imageServer, importEntry, logFailure, settings } from "./project.mjs";
import { isData, toReply } from "./reply.mjs";

async function load() {
  const { file, symbol } = settings;
  const module = await importEntry();
  const exported = module.default;
  const named = (name) => [exported?.[name], module[name]];
  const candidates = symbol ? named(symbol) : [exported, ...["handler", "main", "default"].flatMap(named)];
  const found = candidates.find((each) => typeof each === "function");
  if (!found) throw new Error(`${file} exports no function${symbol ? ` named ${symbol}` : ", handler, main or default"}`);
  if (found.use && found.listen) throw new Error(`${file} exports a web application. Name it app, to have it served.`);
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
enter();
const { handler, wantsEvent } = await logFailure(load);
if (wantsEvent) keepBodies(server);
const call = wantsEvent ? callWithEvent : handler.length >= 2 ? callOrWait : handler;

// The server passes the context only to a function that declares exactly one parameter.
export default async function (context, ...peers) {
  if (peers.length) return handler(context, ...peers); // a WebSocket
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
