// A worker thread that stops the main thread's code, once every running call is late and the event loop does not turn.
// The process must live on: after a restart, the image's server would have no function.
const { setTimeout: sleep } = require("node:timers/promises");
const { deadline, seconds, expression } = require("node:worker_threads").workerData;

// The time that a main thread which is not stuck gets, to give up on the late calls by itself.
const STUCK_MS = 250;

async function stopMainThread() {
  const session = new (require("node:inspector/promises").Session)(); // inside the process: it opens no port
  session.connectToMainThread();
  await Promise.all([session.post("Runtime.evaluate", { expression }), session.post("Runtime.terminateExecution")]);
  session.disconnect();
}

async function watch() {
  setInterval(() => {}, 2 ** 30); // A session does not keep the thread alive.
  for (;;) {
    const seen = deadline[0];
    await sleep(Math.max(seen ? seen - process.uptime() : seconds, 0) * 1000);
    if (!seen || deadline[0] !== seen) continue;
    await sleep(STUCK_MS);
    if (deadline[0] === seen) await stopMainThread();
  }
}

watch();
