/** How Vite bundles the UI, and which paths its development server passes to the console. */

import { defineConfig } from "vite";

const target = process.env.FISSION_CONSOLE_URL ?? "http://127.0.0.1:8090";
const toConsole = { target, changeOrigin: true, headers: { origin: target } };

export default defineConfig({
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
