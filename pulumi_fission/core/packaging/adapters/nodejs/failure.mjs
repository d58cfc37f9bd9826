// Loads the user's code so that a failure is kept, with its cause. To throw would fail the specialize call, which
// Fission then repeats in pod after pod.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { ENTRY, HERE, PROJECT, settings } from "./project.mjs";

export const NOT_LOADED = "The function could not be loaded. See its log.";
const MAX_CAUSE_BYTES = 16 * 1024;
const SYNTAX_CHECK_MS = 10_000;

// An error whose message is reported as it is, with no traceback.
export class LoadError extends Error {}

// `import()` does not say where a module's syntax error is. Node.js prints that only when the error ends it.
async function placeOf(error) {
  const { spawnSync } = await import("node:child_process");
  // Every module is parsed before any runs, and the second import keeps them all from running.
  const program = `import ${JSON.stringify(pathToFileURL(ENTRY))}; import { absent } from "data:text/javascript,";`;
  const options = { encoding: "utf8", timeout: SYNTAX_CHECK_MS, env: { ...process.env, NODE_OPTIONS: "" } };
  const { stderr } = spawnSync(process.execPath, ["--no-warnings", "--input-type=module", "-e", program], options);
  return stderr?.slice(0, Math.max(stderr.indexOf(`SyntaxError: ${error.message}`), 0)) ?? "";
}

function withoutLoaderFrames(text) {
  const isLoader = (frame) => /[( ]node:/.test(frame) || frame.includes(`${path.basename(HERE)}/`) || frame.includes("<anonymous>)");
  return text.replace(/\n +at .*?(?=( \{|,)?$)/gm, (frame) => (isLoader(frame) ? "" : frame));
}

async function causeOf(error) {
  let text = error instanceof LoadError ? error.message : withoutLoaderFrames(inspect(error));
  if (error instanceof SyntaxError && text.startsWith("SyntaxError") && !/\n +at /.test(text)) text = (await placeOf(error)) + text;
  const folder = fs.realpathSync(PROJECT);
  text = text.replaceAll(`${pathToFileURL(folder)}/`, "").replaceAll(`${folder}/`, "").replace(/\?attempt=\d+/g, "");
  if (settings.copy_of) text = text.replaceAll(settings.file, settings.copy_of);
  return Buffer.from(`${text}\n`).subarray(-MAX_CAUSE_BYTES).toString().replace(/^\uFFFD+/, "");
}

const { exit } = process;
const end = () => exit.call(process);
// Set until the code has loaded: what a failed attempt left running must not end the process either.
let interrupt;
// `start().catch(...)` usually prints the real cause, and then exits.
let printed;

process.exit = function (...code) {
  if (!interrupt) return exit.apply(process, code);
  const error = new Error(`process.exit(${code}) was called while the code was loading`, printed && { cause: printed });
  interrupt(error);
  throw error;
};

// Why the code is not loaded, if it is not.
export let cause;

// Gives what `load` gives, or nothing if it fails. `load` may also fail by calling its argument.
export async function attempt(load) {
  const print = console.error;
  const printAndKeep = (...values) => {
    printed = values.find((value) => value instanceof Error) ?? printed;
    print.apply(console, values);
  };
  [console.error, printed] = [printAndKeep, undefined];
  try {
    const loaded = await new Promise((resolve, reject) => load((interrupt = reject)).then(resolve, reject));
    process.off("SIGTERM", end);
    cause = interrupt = undefined;
    return loaded;
  } catch (error) {
    const found = await causeOf(error);
    if (found !== cause) console.error(`The function could not be loaded:\n${found.trimEnd()}`);
    cause = found;
    process.off("SIGTERM", end).prependListener("SIGTERM", end); // The code may have added a listener that does not exit.
    return undefined;
  } finally {
    if (console.error === printAndKeep) console.error = print;
  }
}
