// Removes the packages that the code does not need at run time: development dependencies, and other workspaces'.
// The package managers' own commands for this would install again, and lose what a build wrote into node_modules.
import fs from "node:fs";
import path from "node:path";
import { children } from "./project.mjs";

// A local package may be a tarball.
const isFolder = (place) => fs.statSync(place, { throwIfNoEntry: false })?.isDirectory();

function manifestOf(folder) {
  const file = path.join(folder, "package.json");
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "")) : {};
}

function dependenciesOf(folder) {
  const manifest = manifestOf(folder);
  const peers = Object.keys(manifest.peerDependencies ?? {}).filter((name) => !manifest.peerDependenciesMeta?.[name]?.optional);
  return [...Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }), ...peers];
}

// Where Node.js finds the package from this folder.
function locate(name, folder) {
  const place = path.join(folder, "node_modules", name);
  if (fs.existsSync(place)) return place;
  return path.dirname(folder) === folder ? undefined : locate(name, path.dirname(folder));
}

function installedIn(folder) {
  const entries = children(path.join(folder, "node_modules")).filter((entry) => !path.basename(entry).startsWith("."));
  return entries.flatMap((entry) => (path.basename(entry).startsWith("@") ? children(entry) : [entry]));
}

// `running` are the packages whose code runs, and `all` are those that have something installed.
// Gives the names of the dependencies that the running ones are left without.
export function removeUnused(running, all) {
  const used = new Set();
  const folders = new Set(running.map((folder) => fs.realpathSync(folder)));
  for (const folder of folders) {
    for (const place of dependenciesOf(folder).map((name) => locate(name, folder)).filter(Boolean)) {
      used.add(place);
      folders.add(fs.realpathSync(place));
    }
  }
  for (const folder of new Set([...all.filter(isFolder).map((each) => fs.realpathSync(each)), ...folders])) {
    for (const place of installedIn(folder)) if (!used.has(place)) fs.rmSync(place, { recursive: true, force: true });
    for (const name of [".bin", ".cache", ".pnpm"]) {
      fs.rmSync(path.join(folder, "node_modules", name), { recursive: true, force: true });
    }
  }
  return running.flatMap((folder) => {
    const { dependencies = {}, optionalDependencies = {} } = manifestOf(folder);
    return Object.keys(dependencies ?? {}).filter((name) => !optionalDependencies?.[name] && !locate(name, folder));
  });
}
