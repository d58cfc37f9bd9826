// Compiles TypeScript with esbuild. Each file's output lies beside it, so `__dirname` and `import.meta.url` hold.
import fs from "node:fs";
import path from "node:path";

const SOURCE = /\.([cm]?ts|[jt]sx)$/;

function isModule(file) {
  if (/\.[cm]ts$/.test(file)) return file.endsWith(".mts");
  for (let folder = path.dirname(file); folder !== path.dirname(folder); folder = path.dirname(folder)) {
    const manifest = path.join(folder, "package.json");
    if (fs.existsSync(manifest)) return /"type"\s*:\s*"module"/.test(fs.readFileSync(manifest, "utf8"));
  }
  return false;
}

async function compileAs(esbuild, entry, format) {
  const output = (file) => `${file}.${format === "esm" ? "mjs" : "cjs"}`;
  const files = new Set([entry]);

  // esbuild finds each import as TypeScript does: by `paths`, without its ending, or by the ending of its output.
  function setup(build) {
    build.onResolve({ filter: /./ }, async ({ path: name, kind, importer, resolveDir, pluginData }) => {
      if (kind === "entry-point" || pluginData) return undefined;
      const found = await build.resolve(name, { kind, importer, resolveDir, pluginData: true });
      if (found.errors.length && name.startsWith(".")) return undefined; // for esbuild to report
      if (!found.path || found.external || found.path.split(path.sep).includes("node_modules")) {
        return { path: name, external: true };
      }
      if (found.path.endsWith(".json")) return undefined;
      const isSource = SOURCE.test(found.path);
      if (isSource) files.add(found.path);
      return { path: `./${path.relative(resolveDir, isSource ? output(found.path) : found.path)}`, external: true };
    });
  }

  for (const file of files) {
    await esbuild.build({
      entryPoints: [file],
      outfile: output(file),
      bundle: true,
      format,
      platform: "node",
      target: `node${process.versions.node}`,
      sourcemap: true,
      logLevel: "silent",
      logOverride: { "empty-import-meta": "error" },
      plugins: [{ name: "one-output-for-each-file", setup }],
    });
  }
  return output(entry);
}

// Gives the path of the entry's output. Top-level `await` and `import.meta` need modules, whatever package.json says.
export async function compile(esbuild, entry) {
  if (isModule(entry)) return compileAs(esbuild, entry, "esm");
  return compileAs(esbuild, entry, "cjs").catch(() => compileAs(esbuild, entry, "esm"));
}
