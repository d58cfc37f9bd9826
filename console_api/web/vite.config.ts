/** How Vite bundles the UI, and which paths its development server passes to the console. */

import { defineConfig, type Plugin } from "vite";

const target = process.env.FISSION_CONSOLE_URL ?? "http://127.0.0.1:8090";
const toConsole = { target, changeOrigin: true, headers: { origin: target } };

/** dotenv asks for these as it loads, and only its `parse`, which needs none of them, is called. */
const withoutNodeModules: Plugin = {
  name: "without-node-modules",
  enforce: "pre",
  resolveId: (id, importer) => (/^(fs|os|path|url)$/.test(id) && importer?.includes("/dotenv/") ? "\0empty" : null),
  load: (id) => (id === "\0empty" ? "export {};" : null),
};

export default defineConfig({
  plugins: [withoutNodeModules],
  base: "/console/",
  logLevel: process.argv.includes("build") ? "warn" : "info",
  build: {
    // The content security policy admits no data: URL.
    assetsInlineLimit: 0,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    license: { fileName: "licenses.md" },
  },
  server: { proxy: { "/console/api": toConsole, "/fn": toConsole } },
});
