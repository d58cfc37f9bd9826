/** A function's files as they are being edited: the deployed ones, the draft, and a suggestion under review. */

import { useLayoutEffect, useMemo } from "preact/hooks";
import type { FunctionDetail } from "../../api/queries";
import {
  applyEdits,
  type Edits,
  effectiveEdits,
  type Project,
  type ProjectFile,
  versionOf,
  withText,
} from "../../lib/project";
import { type Draft, draftOf, drafts, type OneFileDraft, setDraft } from "../../state/drafts";
import { canEdit } from "../../state/session";
import { toast } from "../../ui/Toasts";
import { reviewOf } from "./conversation";
import { changesAnything, deploy, lastFailureOf, progressOf } from "./deploying";

export type Editing = ReturnType<typeof useEditing>;

/** Until the files have `loaded`, a draft is neither shown nor touched. */
export function useEditing(fn: FunctionDetail, project: Project, loaded: boolean) {
  const version = useMemo(() => versionOf(project), [project]);
  const editable = canEdit.value && !fn.read_only;
  const [draft, review] = editable && loaded ? [draftOf(fn), reviewOf(fn).value] : [];
  const deploying = progressOf(fn).value !== undefined;
  const edits = useMemo(() => effectiveEdits(project.files, new Map(draft?.edits)), [project, draft]);
  const mine = useMemo(() => applyEdits(project.files, edits), [project, edits]);
  const files = useMemo(() => applyEdits(mine, withTexts(mine, review?.files ?? [])), [mine, review]);
  const unsaved = draft !== undefined && changesAnything(project, draft);

  const stored = drafts.value.get(fn.name);
  useLayoutEffect(() => {
    if (!loaded) return;
    if (stored && !("uid" in stored)) setDraft(fn.name, fromOneFile(stored, fn, project));
    else if (draft && !unsaved && !deploying && !draft.dropped?.length) setDraft(fn.name, undefined);
  }, [stored, unsaved, deploying, loaded]);

  // These read the stores afresh, since a key may be pressed before the page has drawn the one before.
  const update = (changes: Partial<Draft>) =>
    setDraft(fn.name, { uid: fn.uid, base: version, edits: [], ...draftOf(fn), ...changes });
  const edit = (more: Edits) => {
    const old = draftOf(fn);
    update({
      edits: [...new Map([...(old?.edits ?? []), ...more])],
      dropped: old?.dropped?.filter((path) => !more.has(path)),
    });
  };
  const accept = () => {
    const accepted = reviewOf(fn).value;
    if (!accepted) return;
    edit(withTexts(mine, accepted.files));
    // It was written for the files of that time, so it must not replace a later deploy unasked.
    if (accepted.base !== version) update({ base: accepted.base });
    reviewOf(fn).set(undefined);
  };

  return {
    project,
    /** The `versionOf` the deployed files that what is on screen began with. */
    base: draft?.base ?? version,
    editable,
    /** What is on screen, with the suggestion under review. */
    files,
    /** The same without the suggestion. */
    mine,
    edits,
    review,
    entrypoint: draft?.entrypoint ?? project.entrypoint,
    dropped: draft?.dropped ?? [],
    unsaved,
    deploying,
    /** The deployed files have changed since the edits began. */
    stale: unsaved && !deploying && draft.base !== version,
    update,
    edit,
    accept,
    reject: () => reviewOf(fn).set(undefined),
    type(path: string, text: string) {
      const shown = reviewOf(fn).value;
      if (!shown?.files.some(([each]) => each === path)) return edit(withTexts(mine, [[path, text]]));
      reviewOf(fn).set({ ...shown, files: [...new Map(shown.files).set(path, text)] });
    },
    /** Deploys what is on screen. `overTheirs` does so though the deployed files have changed. */
    save(overTheirs = false) {
      if (!editable) return;
      accept();
      const now = draftOf(fn);
      if (now && progressOf(fn).value) deploy(fn, project, now);
      else if (!now || !changesAnything(project, now)) toast("Nothing has changed since the last deploy", "info");
      else if (now.base === version) deploy(fn, project, now);
      else if (!overTheirs) toast(`Not deployed: ${fn.name} has changed. Choose whose code to keep.`, "warn");
      else {
        update({ base: version });
        deploy(fn, project, { ...now, base: version });
      }
    },
    discard() {
      setDraft(fn.name, undefined);
      lastFailureOf(fn).set(undefined);
    },
  };
}

function withTexts(files: readonly ProjectFile[], texts: [path: string, text: string][]): Edits {
  const old = (path: string) => files.find((file) => file.path === path);
  return new Map(texts.map(([path, text]) => [path, withText(path, text, old(path))]));
}

function fromOneFile({ code, deps, base }: OneFileDraft, fn: FunctionDetail, project: Project): Draft {
  const main = project.handler_file ?? project.files[0]?.path ?? "code";
  const edits = new Map(withTexts(project.files, code === base.code ? [] : [[main, code]]));
  const { deps_file: path } = project;
  if (path && deps !== base.deps) edits.set(path, deps ? withText(path, deps) : null);
  const unchanged = base.code === fn.code && base.deps === fn.deps;
  return { uid: fn.uid, base: unchanged ? versionOf(project) : "an earlier deploy", edits: [...edits] };
}
