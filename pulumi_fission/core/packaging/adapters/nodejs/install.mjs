// Runs on Fission's builder: installs packages, or takes them from an earlier build by way of reuse.sh.
//
// The project's own install scripts, such as `postinstall`, may read its code, so what they write must not be kept.
// While the package manager runs, each of them only notes that it was called. They then run on every build.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { HERE, PROJECT, settings } from "./project.mjs";

const PROGRAM = fileURLToPath(import.meta.url);
const ROOT = path.dirname(HERE);
const CALLED = path.join(HERE, "called-scripts.txt");
const MANAGERS_OWN = /^(package\.json|pnpm-workspace\.yaml|\.pnpm-store|\.yarn|\.yarnrc\.yml)$/;
const STEP_MS = 3_000_000;
const plan = settings.build;
const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

function runQuietly(folder, [program, ...words]) {
  const { status, error } = spawnSync(program, words, { cwd: folder, stdio: "inherit", timeout: STEP_MS });
  if (error) console.error(error.message);
  if (status !== 0) process.exit(status ?? 1);
}

export function run(folder, command) {
  console.log(`> ${command.join(" ")}`);
  runQuietly(folder, command);
}

function reuse(what, key, folder, command, paths) {
  const script = HERE.replace(/_nodejs$/, ".reuse.sh");
  runQuietly(folder, ["sh", script, what, key, folder, command.map(quoted).join(" "), ...paths]);
}

// Packages that the project does not list. Each has an exact version.
export function add(folder, packages) {
  const key = createHash("sha256").update(packages.join(" ")).digest("hex").slice(0, 32);
  const command = ["npm", "install", "--no-save", "--prefix", folder, ...packages];
  reuse(packages.join(" and "), key, folder, command, ["node_modules"]);
}

// `installs` are pairs of a folder and its package manager's command.
export function install(installs) {
  const command = ["node", PROGRAM, "afresh", JSON.stringify(installs)];
  reuse("the dependencies", plan.key, ROOT, command, [...plan.installed, path.relative(ROOT, CALLED)]);
  if (!fs.existsSync(CALLED)) return;
  const called = new Set(fs.readFileSync(CALLED, "utf8").split(/\s+/).filter(Boolean));
  const wasInstalled = fs.existsSync(`${CALLED}.now`);
  for (const file of [CALLED, `${CALLED}.now`]) fs.rmSync(file, { force: true });
  for (const number of called) {
    const [folder, manager, name] = plan.hooks[number];
    if (!(name === "preinstall" && wasInstalled)) run(path.join(PROJECT, folder), [manager, "run", name]);
  }
}

// When each file was written, apart from what is kept and what the package managers write for themselves.
function otherFiles(folder = ROOT, times = new Map(), kept = new Set(plan.installed)) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const place = path.join(folder, entry.name);
    if (place === HERE || kept.has(path.relative(ROOT, place)) || MANAGERS_OWN.test(entry.name)) continue;
    if (entry.isDirectory()) otherFiles(place, times, kept);
    else times.set(path.relative(ROOT, place), fs.lstatSync(place).mtimeMs);
  }
  return times;
}

function installAfresh(installs) {
  const before = otherFiles();
  const originals = new Map();
  fs.writeFileSync(`${CALLED}.now`, "");
  fs.writeFileSync(CALLED, "");
  plan.hooks.forEach(([folder, , name], number) => {
    const file = path.join(PROJECT, folder, "package.json");
    if (!originals.has(file)) originals.set(file, fs.readFileSync(file));
    const manifest = JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
    // The install may depend on what `preinstall` does, so that one runs too.
    const then = name === "preinstall" ? ` && ${manifest.scripts[name]}` : "";
    manifest.scripts[name] = `echo ${number} >> ${quoted(CALLED)}${then}`;
    fs.writeFileSync(file, `${JSON.stringify(manifest, null, 2)}\n`);
  });
  for (const [folder, command] of installs) run(path.join(PROJECT, folder), command);
  for (const [file, contents] of originals) fs.writeFileSync(file, contents);
  // A later build would lack what a dependency's script wrote among the project's files.
  const [written] = [...otherFiles()].find(([file, time]) => before.get(file) !== time) ?? [];
  if (written) fs.writeFileSync(process.env.NOT_KEPT, `the install also wrote ${JSON.stringify(written)}`);
}

if (fs.realpathSync(process.argv[1]) === PROGRAM) {
  const [mode, ...words] = process.argv.slice(2);
  if (mode === "afresh") installAfresh(JSON.parse(words[0]));
  else install([["", [mode, ...words]]]); // The command that the image's `build` was about to run.
}
