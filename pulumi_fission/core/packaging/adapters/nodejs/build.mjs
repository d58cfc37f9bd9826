// Runs on Fission's builder, in the deployment: installs, builds, and leaves only what the code needs to run.
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { add, install, run } from "./install.mjs";
import { ENTRY, HERE, PROJECT, SETTINGS_FILE, settings } from "./project.mjs";
import { removeUnused } from "./unused.mjs";

const ESBUILD = "esbuild@0.28.2";
const FETCH_SERVER = "@hono/node-server@2.2.0";
const plan = settings.build;
const tools = fs.mkdtempSync(path.join(os.tmpdir(), "tools-"));
const inProject = (folder) => path.join(PROJECT, folder);

process.on("exit", () => fs.rmSync(tools, { recursive: true, force: true }));
Object.assign(process.env, {
  PATH: `${path.join(tools, "node_modules/.bin")}${path.delimiter}${process.env.PATH}`,
  CI: "true",
  // Fission refuses links, which pnpm's layout is made of, and loads no Plug'n'Play.
  ...(plan.tools.some((tool) => tool.startsWith("pnpm")) && { npm_config_node_linker: "hoisted" }),
  pnpm_config_node_linker: "hoisted", // from pnpm 11
  pnpm_config_verify_deps_before_run: "false", // or it would install again, since a copy has new times
  YARN_NODE_LINKER: "node-modules",
});

const wanted = [...plan.tools, ...(plan.compiles ? [ESBUILD] : [])];
if (wanted.length) add(tools, wanted);
if (plan.installs.length) install(plan.installs);
for (const [folder, command] of plan.commands) run(inProject(folder), command);
// TypeScript keeps the folder src in its output when there are sources beside it.
const nested = settings.file.replace(/(^|\/)dist\//, "$1dist/src/");
const rewrite = (changes) => fs.writeFileSync(SETTINGS_FILE, JSON.stringify({ ...settings, ...changes }));
if (!fs.existsSync(ENTRY) && fs.existsSync(inProject(nested))) {
  rewrite({ file: nested });
} else if (!fs.existsSync(ENTRY)) {
  console.error(`The build did not make ${settings.file}. Set the entrypoint to a file that it makes.`);
  process.exit(1);
}
if (plan.compiles) {
  const { compile } = await import("./typescript.mjs");
  const file = await compile(createRequire(path.join(tools, "_"))("esbuild"), ENTRY).catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
  rewrite({ file: path.relative(PROJECT, file), compiled: true });
}
const missing = removeUnused(plan.runs.map(inProject), plan.packages.map(inProject));
if (missing.length) {
  console.error(`The install did not leave ${missing.join(", ")} in node_modules. Check the package manager's settings.`);
  process.exit(1);
}
if (plan.needs_fetch_server) add(HERE, [FETCH_SERVER]);
