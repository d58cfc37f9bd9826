/** A function's files, the edits that a user has made to them, and the request that deploys those. */

import type { Schemas } from "../api/client";
import type { operations } from "../api/schema";
import { sameContents } from "./digest";
import { fingerprint } from "./text";

export type Project = Schemas["ProjectFiles"];
type FileChange = operations["update_files"]["requestBody"]["content"]["application/json"]["changes"][number];

/** A deployed file, or an edited one. Its contents are `text`, or else `base64`, or else those with its `sha256`. */
export interface ProjectFile {
  path: string;
  size: number;
  mode: "644" | "755";
  binary: boolean;
  text: string | null;
  /** Set while the contents are those of a deployed file. */
  sha256?: string;
  /** The contents of an upload that is large or is not text. */
  base64?: string;
  /** The deployed path that it was renamed from. */
  from?: string;
}

/** Files that replace, or with null remove, the deployed ones at their paths. Every other file stays as it is. */
export type Edits = ReadonlyMap<string, ProjectFile | null>;

/** The largest text that the editor opens, and the server checks. */
export const MAX_TEXT_BYTES = 2 ** 20;

const indexes = new WeakMap<readonly ProjectFile[], ReadonlyMap<string, ProjectFile>>();

/** The files by path. The index is kept, since every key press asks for that of the deployed files. */
export function byPath(files: readonly ProjectFile[]): ReadonlyMap<string, ProjectFile> {
  const index = indexes.get(files) ?? new Map(files.map((file) => [file.path, file]));
  indexes.set(files, index);
  return index;
}

/** Differs between two deploys unless they have the same files and entrypoint. */
export const versionOf = ({ files, entrypoint }: Project) =>
  fingerprint(JSON.stringify([entrypoint, files.map(({ path, mode, sha256 }) => [path, mode, sha256])]));

export const sameFile = (a: ProjectFile | null | undefined, b: ProjectFile | null | undefined) =>
  a && b ? a.mode === b.mode && sameContents(a, b) : !a && !b;

/** The file at `path` with this text, and otherwise as `old` was. */
export function withText(path: string, text: string, old?: ProjectFile): ProjectFile {
  const size = new TextEncoder().encode(text).length;
  return { path, size, mode: old?.mode ?? "644", binary: false, text, from: old?.from };
}

export function applyEdits(files: readonly ProjectFile[], edits: Edits): readonly ProjectFile[] {
  if (!edits.size) return files;
  const written = [...edits.values()].filter((file) => file !== null);
  return [...files.filter(({ path }) => !edits.has(path)), ...written].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The edits that change something in `files`. */
export function effectiveEdits(files: readonly ProjectFile[], edits: Edits): Edits {
  const deployed = byPath(files);
  return new Map([...edits].filter(([path, file]) => !sameFile(file, deployed.get(path))));
}

/** Whether `path` is `target`, or lies in the folder `target`. */
export const isWithin = (path: string, target: string) => path === target || path.startsWith(`${target}/`);

/** The edits that remove a file, or a folder with all that is in it. */
export const removal = (files: readonly ProjectFile[], target: string): Edits =>
  new Map(files.filter(({ path }) => isWithin(path, target)).map(({ path }) => [path, null]));

/** The edits that move a file or a folder. */
export function renaming(files: readonly ProjectFile[], target: string, to: string): Edits {
  const edits = new Map(removal(files, target));
  for (const file of files.filter(({ path }) => isWithin(path, target))) {
    const path = to + file.path.slice(target.length);
    edits.set(path, { ...file, path, from: file.from ?? file.path });
  }
  return edits;
}

/** The changes that make the server turn the deployed `files` into the edited ones. */
export function toChanges(files: readonly ProjectFile[], edits: Edits): FileChange[] {
  const deployed = byPath(files);
  const byDigest = new Map(files.map((file) => [file.sha256, file]));
  return [...effectiveEdits(files, edits)].map(([path, file]) => {
    if (!file) return { path, delete: true };
    const { mode, sha256, text, base64 } = file;
    const origin = deployed.get(file.from ?? path);
    const same = sha256 && (origin?.sha256 === sha256 ? origin : byDigest.get(sha256));
    if (same) return same.path === path ? { path, mode } : { path, mode, from: same.path };
    // Naming the origin makes the entrypoint follow a handler that was both renamed and edited.
    if (text !== null)
      return origin && origin.path !== path ? { path, mode, text, from: origin.path } : { path, mode, text };
    if (base64 !== undefined) return { path, mode, base64 };
    throw new Error(`The contents of ${path} are no longer in the live revision. Upload the file again, or delete it.`);
  });
}

export interface FileDifference {
  path: string;
  before?: ProjectFile;
  after?: ProjectFile;
}

/** The files that differ in contents, mode or path. A renamed file is one difference, whose sides have two paths. */
export function differences(before: readonly ProjectFile[], after: readonly ProjectFile[]): FileDifference[] {
  const [old, next] = [byPath(before), byPath(after)];
  const removed = new Set(before.filter(({ path }) => !next.has(path)));
  const found: FileDifference[] = [];
  for (const file of after) {
    const origin =
      old.get(file.path) ??
      [...removed].find(({ path }) => path === file.from) ??
      [...removed].find((gone) => gone.size > 0 && sameContents(gone, file));
    if (origin) removed.delete(origin);
    if (origin?.path !== file.path || !sameFile(origin, file))
      found.push({ path: file.path, before: origin, after: file });
  }
  for (const file of removed) found.push({ path: file.path, before: file });
  return found.sort((a, b) => (a.path < b.path ? -1 : 1));
}
