/** Decides which files of an uploaded folder belong in a project. */

import { folderOf } from "./paths";

/** What an operating system or Git leaves in a folder. */
const NOT_CODE = /(^|\/)(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)$|(^|\/)(__MACOSX|__pycache__|\.git)\//i;
const INSTALLED = /^(.*?\/)??(\.venv|node_modules)\//i;

/** Sorts uploads into the project's, the system's own, and the folders of dependencies that a build installs. */
export function sortUploads<T extends { path: string }>(uploads: readonly T[]) {
  // A virtual environment may have any name.
  const environments = uploads.flatMap(({ path }) => (path.endsWith("/pyvenv.cfg") ? `${folderOf(path)}/` : []));
  const [kept, system, installed] = [[] as T[], [] as T[], new Set<string>()];
  for (const upload of uploads) {
    const folder = environments.find((each) => upload.path.startsWith(each)) ?? upload.path.match(INSTALLED)?.[0];
    if (folder) installed.add(folder);
    else (NOT_CODE.test(upload.path) ? system : kept).push(upload);
  }
  const first = kept[0]?.path.match(/^[^/]+\//)?.[0];
  /** The folder that holds all that is kept, with its slash. */
  const top = first && kept.every(({ path }) => path.startsWith(first)) ? first : undefined;
  return { kept, system, installed: [...installed], top };
}
