/** Foresees where a function will start once its edited files are deployed. */

import type { Project, ProjectFile } from "./project";

/** The ways in which an entrypoint may name a file. */
function spellings(path: string) {
  const module = path.replace(/\.[^./]+$/, "");
  return [path, module.replaceAll("/", "."), module];
}

const spellingIn = (entrypoint: string, path: string) =>
  spellings(path).find((name) => entrypoint.startsWith(name) && /^([.:]|$)/.test(entrypoint.slice(name.length)));

/** The entrypoint of the same handler in the file `to`. Go's and Perl's name no file. */
function moved({ language, entrypoint }: Project, from: string, to: string): string {
  if (language === "go" || language === "perl") return entrypoint;
  const name = language === "ruby" && !entrypoint.startsWith(from) ? "" : spellingIn(entrypoint, from);
  if (name === undefined) return entrypoint;
  if (!name) return `${to}:${entrypoint}`;
  const [path, dotted, module = ""] = spellings(to);
  const rest = entrypoint.slice(name.length);
  const withPath = rest ? `${path}:${rest.slice(1)}` : to;
  if (language === "python") return module.includes(".") ? withPath : dotted + rest;
  if (language === "nodejs" && name !== from && (module.includes(".") || !to.endsWith(".js"))) return withPath;
  return (name === from ? path : module) + rest;
}

/**
 * The handler's file and the entrypoint, by the server's rule: they follow a renamed file only if no other takes its
 * place. They are null and empty where the deploy will detect them. `chosen` is an entrypoint that the user has set.
 */
export function startOf(project: Project, files: readonly ProjectFile[], chosen?: string) {
  const { handler_file: old, entrypoint } = project;
  const kept = files.find(({ path }) => path === old) ?? files.find(({ from }) => from === old);
  if (chosen === "") return { handler: null, entrypoint: "" };
  if (chosen !== undefined && chosen !== entrypoint) {
    const extension = old?.match(/\.[^./]+$/)?.[0] ?? "";
    const named = files.filter(({ path }) => path.endsWith(extension) && spellingIn(chosen, path));
    const [longest] = named.toSorted((a, b) => b.path.length - a.path.length);
    return { handler: (longest ?? (/[./]/.test(chosen) ? undefined : kept))?.path ?? null, entrypoint: chosen };
  }
  if (!old) return { handler: null, entrypoint };
  if (!kept) return { handler: null, entrypoint: chosen ?? "" };
  return {
    handler: kept.path,
    entrypoint: chosen ?? (kept.path === old ? entrypoint : moved(project, old, kept.path)),
  };
}
