/** A function's files as they are being edited: the deployed ones, the draft, and a suggestion under review. */

import { useLayoutEffect, useMemo } from "preact/hooks";
import type { FunctionDetail } from "../../api/queries";
import { changedByBoth, changesAnything, type Draft, editsOf, rebased, withEdits, without } from "../../lib/draft";
import { startOf } from "../../lib/handler";
import { applyEdits, type Edits, type Project, type ProjectFile, versionOf, withText } from "../../lib/project";
import { draftOf, drafts, type OneFileDraft, setDraft } from "../../state/drafts";
import { canEdit } from "../../state/session";
import { toast } from "../../ui/Toasts";
import { reviewOf } from "./conversation";
import { deploy, lastFailureOf, progressOf, settleUnanswered, unansweredOf } from "./deploying";

export type Editing = ReturnType<typeof useEditing>;

/** Until the files have `loaded`, a draft is neither shown nor touched. */
export function useEditing(fn: FunctionDetail, project: Project, loaded: boolean) {
  const version = useMemo(() => versionOf(project), [project]);
  const editable = canEdit.value && !fn.read_only;
  const [draft, review] = editable && loaded ? [draftOf(fn), reviewOf(fn).value] : [];
  const deploying = progressOf(fn).value !== undefined;
  const edits = useMemo(() => editsOf(project, draft), [project, draft]);
  const mine = useMemo(() => applyEdits(project.files, edits), [project, edits]);
  const files = useMemo(() => applyEdits(mine, withTexts(mine, review?.files ?? [])), [mine, review]);
  const unsaved = draft !== undefined && changesAnything(project, draft);
  const stale = unsaved && !deploying && draft.base !== version;
  const start = useMemo(() => startOf(project, files, draft?.entrypoint), [project, files, draft?.entrypoint]);

  const unanswered = editable && loaded && !deploying && unansweredOf(fn).value !== undefined;
  useLayoutEffect(() => {
    if (unanswered) settleUnanswered(fn, project);
  }, [unanswered, version]);

  const stored = drafts.value.get(fn.name);
  useLayoutEffect(() => {
    if (!loaded) return;
    if (stored && !("uid" in stored)) setDraft(fn.name, fromOneFile(stored, fn, project));
    else if (draft && !unsaved && !deploying && !draft.dropped?.length) setDraft(fn.name, undefined);
  }, [stored, unsaved, deploying, loaded]);

  // These read the stores afresh, since a key may be pressed before the page has drawn the one before.
  const latest = (): Draft => draftOf(fn) ?? { uid: fn.uid, base: version, edits: [] };
  const update = (changes: Partial<Draft>) => setDraft(fn.name, { ...latest(), ...changes });
  const edit = (more: Edits) => update(withEdits(project, latest(), more, progressOf(fn).value !== undefined));
  const accept = () => {
    const accepted = reviewOf(fn).value;
    if (!accepted) return;
    edit(withTexts(mine, accepted.files));
    // It was written for the files of that time, so it must not replace a later deploy unasked.
    if (accepted.base !== version)
      update({ base: accepted.base, originals: [...new Map([...(latest().originals ?? []), ...accepted.originals])] });
    reviewOf(fn).set(undefined);
  };

  return {
    project,
    version,
    /** The `versionOf` the deployed files that what is on screen began with. */
    base: draft?.base ?? version,
    editable,
    /** What is on screen, with the suggestion under review. */
    files,
    /** The same without the suggestion. */
    mine,
    edits,
    review,
    /** The `handler` file and the `entrypoint` that a deploy would result in. */
    ...start,
    dropped: draft?.dropped ?? [],
    unsaved,
    deploying,
    /** The deployed files have changed since the edits began. */
    stale,
    changedByBoth: stale ? changedByBoth(project, draft) : [],
    /** A deploy was sent, and its outcome is not known. */
    unanswered: unanswered && (unsaved || Boolean(draft?.dropped?.length)),
    update,
    edit,
    accept,
    reject: () => reviewOf(fn).set(undefined),
    type(path: string, text: string) {
      const shown = reviewOf(fn).value;
      if (!shown?.files.some(([each]) => each === path)) return edit(withTexts(mine, [[path, text]]));
      reviewOf(fn).set({ ...shown, unasked: false, typedIn: true, files: [...new Map(shown.files).set(path, text)] });
    },
    /** Deploys what is on screen. If the deployed files have changed, `over` must name their version. */
    save(over?: string) {
      if (!editable) return;
      // The key may have been meant for what was on screen a moment ago.
      if (reviewOf(fn).value?.unasked)
        return toast("Not deployed: accept or reject the assistant's change first.", "warn");
      accept();
      const now = draftOf(fn);
      if (now && progressOf(fn).value) deploy(fn, project, now);
      else if (!now || !changesAnything(project, now)) toast("Nothing has changed since the last deploy", "info");
      else if (now.base === version) deploy(fn, project, now);
      else if (over !== version) toast(`Not deployed: ${fn.name} has changed. Choose whose code to keep.`, "warn");
      else {
        update(rebased(project, now));
        deploy(fn, project, latest());
      }
    },
    /** Drops the changes to `paths`. The rest go on from the deployed files, if those are still the version `seen`. */
    keepTheirs(paths: string[], seen: string) {
      const rest = without(latest(), paths);
      update(seen === version ? rebased(project, rest) : rest);
    },
    discard() {
      setDraft(fn.name, undefined);
      lastFailureOf(fn).set(undefined);
      unansweredOf(fn).set(undefined);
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
