// Ends a call that outlives the function's timeout. Fission's router only stops waiting, and goes on using the pod.
// A call that waits holds up no other. One that keeps the main thread busy is stopped by watchdog.cjs.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { HERE, PROJECT, readSetting } from "./project.mjs";

const SECONDS = Number(readSetting("timeout", /^[0-9]+$/)); // 0 for no limit
const MARGIN_SECONDS = 0.05; // The router gives up first.
const CHILD_MARGIN_SECONDS = 0.5; // The watchdog comes first, so that the code does not go on.
const LATE = `A call ran past the function's timeout of ${SECONDS} s`;
const BEFORE_STOP = "fission-adapter.before-stop";

// The responses that have not ended.
const running = [];
const [TIMER, END] = [Symbol("timer"), Symbol("end")];
// When every running call will be late, as `process.uptime()`, or 0 if none runs. The watchdog reads it.
const deadline = new Float64Array(new SharedArrayBuffer(8));
let watchdog;

function forget(response) {
  const at = running.indexOf(response);
  if (at < 0) return;
  running.splice(at, 1);
  clearTimeout(response[TIMER]);
  if (!running.length) deadline[0] = 0;
}

function giveUp(response) {
  console.error(`${LATE}, and its connection was closed. What it waits for is not cancelled.`);
  forget(response);
  response.destroy();
}

// The watchdog runs this on top of the busy code, just before it stops that.
function beforeStop() {
  const isUsers = (line) => !/[( ]node:|^ +at <anonymous>/.test(line) && !line.includes(`${path.basename(HERE)}/`);
  const frames = String(new Error().stack).split("\n").slice(1).filter(isUsers).join("\n");
  const place = frames.replaceAll(`${pathToFileURL(PROJECT)}/`, "").replaceAll(`${PROJECT}/`, "");
  fs.writeSync(2, `${LATE}, and is being ended. It was at:\n${place}\n`);
  for (const response of [...running]) {
    forget(response);
    setImmediate(() => response.destroy());
  }
  // Node.js aborts if a callback is left half way, unless it has tidied up as after an uncaught exception.
  const isCaptured = process.hasUncaughtExceptionCaptureCallback();
  if (!isCaptured) process.setUncaughtExceptionCaptureCallback(() => {}); // The user's listeners might exit.
  process._fatalException(new Error(LATE));
  if (!isCaptured) process.setUncaughtExceptionCaptureCallback(null);
}

// Nothing interrupts `execSync` and its like, so the child gets the time that is left.
function limitChildren() {
  const binding = process.binding("spawn_sync");
  const { spawn } = binding;
  binding.spawn = (options) => {
    if (!deadline[0]) return spawn(options);
    const left = Math.ceil((Math.max(deadline[0] - process.uptime(), 0) + CHILD_MARGIN_SECONDS) * 1000);
    return spawn({ ...options, timeout: Math.min(options.timeout || left, left) });
  };
}

function startWatchdog() {
  globalThis[Symbol.for(BEFORE_STOP)] = beforeStop;
  const workerData = { deadline, seconds: SECONDS, expression: `globalThis[Symbol.for("${BEFORE_STOP}")]()` };
  // With no options or variables, so that it preloads none of the user's modules.
  watchdog = new Worker(path.join(HERE, "watchdog.cjs"), { workerData, execArgv: [], env: {} });
  watchdog.on("error", (error) => console.error(`A busy call can no longer be ended: ${error}`)).unref();
  limitChildren();
}

// Shared by all responses: V8 would keep a closure on each, and so the response, until its next full collection.
function end() {
  forget(this);
  return this[END].apply(this, arguments);
}

// A stream whose reader has left need not be ended.
function onClose() {
  if (this.headersSent) forget(this);
}

export function limit(response) {
  if (!SECONDS) return;
  if (!watchdog) startWatchdog();
  deadline[0] = process.uptime() + SECONDS + MARGIN_SECONDS;
  running.push(response);
  response[TIMER] = setTimeout(giveUp, (SECONDS + MARGIN_SECONDS) * 1000, response).unref();
  // Not on "finish", which waits for the event loop: work that follows the answer has no limit.
  [response[END], response.end] = [response.end, end];
  response.on("close", onClose);
}
