/** Deploys a function's draft. A deploy goes on, and its failure is kept, while another tab of the page is open. */

import { MutationObserver } from "@tanstack/preact-query";
import { ApiError, api, dataOf, hasStatus, queryClient } from "../../api/client";
import { type FunctionSummary, functionQuery, ifUnchanged } from "../../api/queries";
import { type Failure, failureOf } from "../../lib/failure";
import {
  applyEdits,
  effectiveEdits,
  type Project,
  type ProjectFile,
  sameFile,
  toChanges,
  versionOf,
} from "../../lib/project";
import { fingerprint } from "../../lib/text";
import { type Draft, draftOf, setDraft } from "../../state/drafts";
import { inMemory, inTabStore } from "../../state/perFunction";
import { toast } from "../../ui/Toasts";
import { projectQuery } from "../files/queries";
import { type Check, type FileProblem, problemsIn } from "./checks";
import { followOwnDeploy } from "./conversation";

export interface KeptFailure extends Failure {
  /** The fingerprints of the files that it points into. Null after a zip, whose files are not the editor's. */
  texts: [path: string, fingerprint: string][] | null;
  /** Whether the code is at fault, and not the network or a quota. */
  inCode: boolean;
}

export const lastFailureOf = inTabStore<KeptFailure>("failure");
/** Set while a deploy runs. `next` is the draft that was saved meanwhile. */
export const progressOf = inMemory<{ checking: boolean; next?: Draft }>();
/** A deploy that waits for the user to answer "Deploy anyway?". */
export const heldOf = inMemory<{ draft: Draft; problems: FileProblem[] }>();

export function keepFailure(fn: FunctionSummary, error: Error, files: readonly ProjectFile[] | null) {
  const failure = failureOf(error) as Failure;
  const named = files?.filter(({ path }) => failure.locations.some((location) => location.path === path));
  const texts = named?.map(({ path, text }): [string, string] => [path, fingerprint(text ?? "")]) ?? null;
  lastFailureOf(fn).set({ ...failure, texts, inCode: error instanceof ApiError && Boolean(error.body?.failure) });
}

export const checkOf = (project: Project, { path, text }: ProjectFile): Check => ({
  language: project.language ?? "",
  path,
  code: text ?? "",
  handler: path === project.handler_file,
});

export const changesAnything = (project: Project, { edits, entrypoint }: Draft) =>
  effectiveEdits(project.files, new Map(edits)).size > 0 || (entrypoint ?? project.entrypoint) !== project.entrypoint;

/** The deployed files are no longer those that the draft began with. */
class Conflict extends Error {}

/** Deploys `draft` as it is now, if the deployed files are still its `base`. Syntax errors hold it, unless `anyway`. */
export async function deploy(fn: FunctionSummary, project: Project, draft: Draft, anyway = false): Promise<void> {
  const progress = progressOf(fn);
  if (progress.value) {
    progress.set({ ...progress.value, next: draft });
    return toast("Saved. It is deployed when this deploy ends.", "info");
  }
  const queued = () => progress.value?.next;
  const finish = () => {
    const next = queued();
    progress.set(undefined);
    return next;
  };
  const edits = effectiveEdits(project.files, new Map(draft.edits));
  let live: Live | undefined;
  progress.set({ checking: !anyway });
  try {
    const checks = [...edits.values()].flatMap((file) => (file ? checkOf(project, file) : []));
    const problems = anyway ? [] : await problemsIn(checks);
    if (problems.length) {
      // What was saved during the check may have mended them.
      const next = finish();
      return next && next !== draft ? deploy(fn, project, next) : heldOf(fn).set({ draft, problems });
    }
    progress.set({ next: queued(), checking: false });
    // As a mutation, it pauses polling and then refreshes the page's data.
    const mutationFn = () => send(fn, draft);
    const deployed = await new MutationObserver(queryClient, { mutationFn }).mutate();
    lastFailureOf(fn).set(undefined);
    toast(`Deployed ${fn.name}`);
    for (const warning of deployed.warnings ?? []) toast(warning, "warn");
    live = await settle(deployed, draft);
  } catch (error) {
    if (error instanceof Conflict) toast(error.message, "warn");
    else {
      keepFailure(fn, error as Error, applyEdits(project.files, edits));
      toast(`${fn.name} was not deployed. Its Code tab says why.`, "bad");
    }
  }
  const next = finish();
  if (!next) return;
  const rest = remainder(next, draft);
  if (!rest.edits.length && rest.entrypoint === undefined) return;
  return live ? deploy(live.fn, live.project, rebased(next, draft, live.project)) : deploy(fn, project, next);
}

interface Live {
  fn: FunctionSummary;
  project: Project;
}

const reread = (name: string) => queryClient.fetchQuery({ ...functionQuery(name), staleTime: 0 });

/** Sends the draft. A change to anything but the files, such as a variable, is no conflict. */
async function send(seen: FunctionSummary, draft: Draft) {
  const patch = async (fn: FunctionSummary) => {
    const project = await queryClient.fetchQuery(projectQuery(fn));
    if (fn.uid !== draft.uid || versionOf(project) !== draft.base)
      throw new Conflict(`Not deployed: ${fn.name} has changed. Choose whose code to keep.`);
    const body = { changes: toChanges(project.files, new Map(draft.edits)), entrypoint: draft.entrypoint };
    return dataOf(api.PATCH("/console/api/functions/{name}/files", { ...ifUnchanged(fn), body }));
  };
  try {
    return await patch(seen);
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
    return patch(await reread(seen.name));
  }
}

/** What `later` holds beyond the draft that was `sent`. */
function remainder(later: Draft, sent: Draft): Draft {
  const done = new Map(sent.edits);
  const edits = later.edits.filter(([path, file]) => !done.has(path) || !sameFile(file, done.get(path)));
  return { ...later, edits, entrypoint: later.entrypoint === sent.entrypoint ? undefined : later.entrypoint };
}

/** `later` as edits to the files that `sent` became. A suggestion from before somebody else's deploy stays a conflict. */
const rebased = (later: Draft, sent: Draft, deployed: Project): Draft => ({
  ...remainder(later, sent),
  base: later.base === sent.base ? versionOf(deployed) : later.base,
});

/** Loads what was deployed, and keeps whatever was typed during the deploy as edits to that. */
async function settle(fn: FunctionSummary, sent: Draft): Promise<Live | undefined> {
  const project = await queryClient.fetchQuery(projectQuery(fn)).catch(() => undefined);
  await reread(fn.name).catch(() => undefined);
  const typed = draftOf(fn);
  // Without the new files the draft stays, and goes by itself once they are seen to hold it.
  if (!project) return undefined;
  followOwnDeploy(fn, sent.base, versionOf(project));
  const rest = typed && rebased(typed, sent, project);
  if (rest) setDraft(fn.name, changesAnything(project, rest) || rest.dropped?.length ? rest : undefined);
  return { fn, project };
}
