/** A draft of edits to a function's files, and how it is carried over to files that were deployed after it began. */

import { digestOf, sameContents } from "./digest";
import { byPath, type Edits, effectiveEdits, type Project, type ProjectFile, sameFile, versionOf } from "./project";

type Original = Pick<ProjectFile, "sha256" | "mode">;
/** What was deployed at some paths at some time; null for no file. */
export type Originals = [path: string, original: Original | null][];

/** Edits that are not deployed. */
export interface Draft {
  /** The function's, so that a later one of the same name does not get them. */
  uid: string;
  /** The `versionOf` the files that the edits began with. */
  base: string;
  edits: [path: string, file: ProjectFile | null][];
  /** What each edit began with. It tells the user's part of a file from a later deploy's. */
  originals?: Originals;
  /** Empty to have it detected. */
  entrypoint?: string;
  /** Uploads that were too large for the tab's storage, and that a reload has dropped. */
  dropped?: string[];
}

/** What is deployed at `paths`, unless `earlier` has the path. */
export function originalsOf(project: Project, paths: Iterable<string>, earlier: Originals = []): Originals {
  const [deployed, known] = [byPath(project.files), new Map(earlier)];
  return [...new Set(paths)].map((path) => {
    const file = known.has(path) ? known.get(path) : deployed.get(path);
    return [path, file ? { sha256: file.sha256, mode: file.mode } : null];
  });
}

const pathsOf = (edits: Draft["edits"]) => edits.flatMap(([path, file]) => [path, file?.from ?? path]);

/** What the draft changes in `project`. Contents and modes that the user left alone are those of `project`. */
export function editsOf(project: Project, draft: Draft | undefined): Edits {
  const [deployed, originals] = [byPath(project.files), new Map(draft?.originals)];
  const edits = new Map<string, ProjectFile | null>();
  for (const [path, file] of draft?.edits ?? []) {
    const source = file?.from ?? path;
    const [was, now] = [originals.get(source), deployed.get(source)];
    if (!file) {
      if (was !== null) edits.set(path, null);
    } else if (!was || (source !== path && sameFile(file, deployed.get(path)))) edits.set(path, file);
    else if (!now) {
      if (!file.sha256 || source !== path) edits.set(path, file);
    } else {
      const contents = file.sha256 && now.sha256 !== was.sha256 ? { ...now, path, from: file.from } : file;
      const mode = file.mode === was.mode ? now.mode : file.mode;
      edits.set(path, mode === contents.mode ? contents : { ...contents, mode });
    }
  }
  return effectiveEdits(project.files, edits);
}

export const changesAnything = (project: Project, draft: Draft) =>
  editsOf(project, draft).size > 0 || (draft.entrypoint ?? project.entrypoint) !== project.entrypoint;

/** The draft with `more` edits. One that changes nothing goes, unless it may undo a part of a running deploy. */
export function withEdits(project: Project, draft: Draft, more: Edits, deploying = false): Draft {
  const deployed = byPath(project.files);
  const all = new Map(draft.edits);
  for (const [path, file] of more) {
    const source = deployed.get(file?.from ?? path);
    if (!deploying && sameFile(file, deployed.get(path))) all.delete(path);
    else if (file && source && sameContents(file, source)) all.set(path, { ...file, sha256: source.sha256 });
    else all.set(path, file);
  }
  const edits = [...all];
  const dropped = draft.dropped?.filter((path) => !more.has(path));
  return { ...draft, edits, dropped, originals: originalsOf(project, pathsOf(edits), draft.originals) };
}

/** The draft as if it had begun with `project`. */
export function rebased(project: Project, draft: Draft): Draft {
  const edits = [...editsOf(project, draft)];
  return { ...draft, base: versionOf(project), edits, originals: originalsOf(project, pathsOf(edits)) };
}

/** The paths that both the draft and a later deploy have changed, and not in the same way. */
export function changedByBoth(project: Project, draft: Draft): string[] {
  const [deployed, originals, edits] = [byPath(project.files), new Map(draft.originals), editsOf(project, draft)];
  return [...new Set(pathsOf([...edits]))].sort().filter((path) => {
    const [was, now] = [originals.get(path), deployed.get(path)];
    return was?.sha256 !== now?.sha256 || was?.mode !== now?.mode;
  });
}

/** The draft without its changes to `paths`. A rename goes as a whole. */
export function without(draft: Draft, paths: readonly string[]): Draft {
  const gone = new Set(paths);
  for (let known = 0; known < gone.size; ) {
    known = gone.size;
    for (const [path, file] of draft.edits)
      if (file?.from && (gone.has(path) || gone.has(file.from))) gone.add(path).add(file.from);
  }
  return { ...draft, edits: draft.edits.filter(([path]) => !gone.has(path)) };
}

/** What `later` holds beyond the draft that was `sent`. */
export function remainder(later: Draft, sent: Draft): Draft {
  const done = new Map(sent.edits);
  const edits = later.edits.filter(([path, file]) => !done.has(path) || !sameFile(file, done.get(path)));
  return { ...later, edits, entrypoint: later.entrypoint === sent.entrypoint ? undefined : later.entrypoint };
}

/** `later` as edits to the files that `sent` became. A suggestion from before somebody else's deploy stays a conflict. */
export function afterDeploy(deployed: Project, later: Draft, sent: Draft): Draft {
  const moved = new Map(sent.edits.map(([path, file]) => [file?.from, path]));
  const done = new Set(sent.edits.map(([path]) => path));
  const rest = remainder(later, sent);
  const edits = [...effectiveEdits(deployed.files, new Map(rest.edits))].map(([path, file]): Draft["edits"][0] => [
    path,
    file?.from ? { ...file, from: moved.get(file.from) ?? file.from } : file,
  ]);
  const current = later.base === sent.base;
  return {
    ...rest,
    base: current ? versionOf(deployed) : later.base,
    edits,
    originals: originalsOf(deployed, pathsOf(edits), current ? [] : later.originals),
    dropped: later.dropped?.filter((path) => !done.has(path)),
  };
}

/** The draft with digests in place of contents: small enough to store, and enough to know its deploy by. */
export const withDigests = ({ uid, base, entrypoint, edits }: Draft): Draft => ({
  uid,
  base,
  entrypoint,
  edits: edits.map(([path, file]) => [
    path,
    file && { ...file, text: null, base64: undefined, sha256: digestOf(file) },
  ]),
});

/** Whether `project` is what a deploy of `sent` makes. */
export const isDeployOf = (project: Project, sent: Draft) =>
  versionOf(project) !== sent.base &&
  effectiveEdits(project.files, new Map(sent.edits)).size === 0 &&
  (sent.edits.length > 0 || !sent.entrypoint || sent.entrypoint === project.entrypoint);
