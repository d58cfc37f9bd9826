// Where the user's code is, how it is loaded, and the variables that it gets.
import fs from "node:fs";
import Module from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const HERE = path.dirname(fileURLToPath(import.meta.url));
export const SETTINGS_FILE = HERE.replace(/_nodejs$/, ".json");
export const settings = JSON.parse(fs.readFileSync(SETTINGS_FILE, "utf8"));
export const PROJECT = path.join(path.dirname(HERE), settings.folder ?? "");
export const ENTRY = path.join(PROJECT, settings.file);

export function children(folder) {
  try {
    return fs.readdirSync(folder).sort().map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}

export const secretFolders = () => children(process.env.FISSION_SECRETS_DIR || "/secrets").flatMap(children);

// A setting that the code was packaged with, unless a mounted Secret has a newer value.
export function readSetting(name, pattern) {
  const key = settings[`${name}_key`];
  const files = key ? secretFolders().map((folder) => path.join(folder, key)) : [];
  const values = files.filter(fs.existsSync).map((file) => fs.readFileSync(file, "utf8").trim());
  return values.findLast((value) => pattern.test(value)) ?? settings[name];
}

// Moves to the code's own folder, and exports the keys of the function's Secrets.
export function enter() {
  process.chdir(PROJECT);
  if (settings.compiled) process.setSourceMapsEnabled(true);
  for (const file of secretFolders().flatMap(children)) {
    const name = path.basename(file);
    if (!/^[A-Za-z_][A-Za-z0-9_]*$/.test(name)) continue;
    try {
      process.env[name] = fs.readFileSync(file, "utf8");
    } catch (error) {
      console.error(`cannot set the variable ${name}: ${error.message}`);
    }
  }
}

let attempts = 0;

export async function importEntry() {
  try {
    // Node.js remembers a failed import by its URL.
    return await import(pathToFileURL(ENTRY).href + (attempts++ ? `?attempt=${attempts}` : ""));
  } catch (error) {
    // CommonJS beside a package.json that says "type": "module".
    const source = fs.readFileSync(ENTRY, "utf8").replace(/^\uFEFF/, "");
    const isCommonJs = /^(module|exports|require|__dirname|__filename) is not defined/.test(error?.message);
    if (!isCommonJs || /^\s*(import|export)[\s{*]/m.test(source)) throw error;
    const module = new Module(ENTRY);
    module.filename = ENTRY;
    module.paths = Module._nodeModulePaths(path.dirname(ENTRY));
    module._compile(source, ENTRY, "commonjs");
    return { default: module.exports };
  }
}

// The image's own server. Nothing hands it to the function, so call this before the user's code starts another.
export const imageServer = () => process._getActiveHandles().find((handle) => handle.listening && handle.setTimeout);
