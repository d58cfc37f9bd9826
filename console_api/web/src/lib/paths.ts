/** Checks the paths of a project's files, and arranges them as a tree. */

/** A typed path as the project spells it: forward slashes, from the project's root. */
export const cleanPath = (typed: string) =>
  typed
    .trim()
    .normalize("NFC")
    .replaceAll("\\", "/")
    .split("/")
    .filter((part) => part && part !== ".")
    .join("/");

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

/** The folders that hold `path`, outermost first. */
export const foldersOf = (path: string) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

/** Returns a function that says why a clean path cannot be a new file's, beside the files at `paths`. */
export function pathChecker(paths: readonly string[]) {
  const [files, folders] = [new Set(paths), new Set(paths.flatMap(foldersOf))];
  return (path: string): string | undefined => {
    if (!path) return "Give the file a name.";
    if (path.split("/").includes("..")) return `${path} leads out of the project.`;
    if (/\p{Cc}/u.test(path)) return "A path cannot hold control characters.";
    if (files.has(path)) return `${path} already exists.`;
    if (folders.has(path)) return `${path} is a folder.`;
    const file = foldersOf(path).find((folder) => files.has(folder));
    return file && `${file} is a file, so it cannot hold others.`;
  };
}

export interface Folder {
  path: string;
  folders: Folder[];
  files: string[];
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

export function treeOf(paths: readonly string[]): Folder {
  const root: Folder = { path: "", folders: [], files: [] };
  const known = new Map([["", root]]);
  const folderAt = (path: string): Folder => {
    let folder = known.get(path);
    if (!folder) {
      folder = { path, folders: [], files: [] };
      known.set(path, folder);
      folderAt(folderOf(path)).folders.push(folder);
    }
    return folder;
  };
  for (const path of paths.toSorted(byName)) folderAt(folderOf(path)).files.push(path);
  return root;
}
