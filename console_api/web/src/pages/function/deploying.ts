/** Deploys a function's draft. A deploy goes on, and its failure is kept, while another tab of the page is open. */

import { MutationObserver } from "@tanstack/preact-query";
import { ApiError, api, dataOf, hasStatus, isUnanswered, queryClient } from "../../api/client";
import { type FunctionSummary, functionQuery, ifUnchanged } from "../../api/queries";
import { afterDeploy, changesAnything, type Draft, editsOf, isDeployOf, remainder, withDigests } from "../../lib/draft";
import { type Failure, failureOf } from "../../lib/failure";
import { startOf } from "../../lib/handler";
import { applyEdits, type Project, type ProjectFile, toChanges, versionOf } from "../../lib/project";
import { fingerprint } from "../../lib/text";
import { draftOf, setDraft } from "../../state/drafts";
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
/** The last draft that was sent, until its outcome is known. A reload or a lost connection does not stop a deploy. */
export const unansweredOf = inTabStore<Draft>("unanswered");

export function keepFailure(fn: FunctionSummary, error: Error, files: readonly ProjectFile[] | null) {
  const failure = failureOf(error) as Failure;
  const named = files?.filter(({ path }) => failure.locations.some((location) => location.path === path));
  const texts = named?.map(({ path, text }): [string, string] => [path, fingerprint(text ?? "")]) ?? null;
  lastFailureOf(fn).set({ ...failure, texts, inCode: error instanceof ApiError && Boolean(error.body?.failure) });
}

export const checkOf = (project: Project, handler: string | null, { path, text }: ProjectFile): Check => ({
  language: project.language ?? "",
  path,
  code: text ?? "",
  handler: path === handler,
});

/** The deployed files are no longer those that the draft began with. */
class Conflict extends Error {}
/** The request may have arrived, and no answer did. */
class Unanswered extends Error {}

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
  const edits = editsOf(project, draft);
  const files = applyEdits(project.files, edits);
  let live: Live | undefined;
  progress.set({ checking: !anyway });
  try {
    const { handler } = startOf(project, files, draft.entrypoint);
    const checks = [...edits.values()].flatMap((file) => (file ? checkOf(project, handler, file) : []));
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
    if (error instanceof Conflict || error instanceof Unanswered) toast(error.message, "warn");
    else {
      keepFailure(fn, error as Error, files);
      toast(`${fn.name} was not deployed. Its Code tab says why.`, "bad");
    }
  }
  const next = finish();
  if (!next) return;
  const rest = remainder(next, draft);
  if (!rest.edits.length && rest.entrypoint === undefined) return;
  return live ? deploy(live.fn, live.project, afterDeploy(live.project, next, draft)) : deploy(fn, project, next);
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
    const edits = editsOf(project, draft);
    const body = { changes: toChanges(project.files, edits), entrypoint: draft.entrypoint };
    const unanswered = unansweredOf(fn);
    const earlier = unanswered.value;
    unanswered.set(withDigests({ ...draft, edits: [...edits] }));
    try {
      return await dataOf(api.PATCH("/console/api/functions/{name}/files", { ...ifUnchanged(fn), body }));
    } catch (error) {
      if (isUnanswered(error)) {
        lastFailureOf(fn).set(undefined);
        throw new Unanswered(`The deploy of ${fn.name} got no answer. It may still go live.`);
      }
      unanswered.set(earlier);
      throw error;
    }
  };
  try {
    return await patch(seen);
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
    return patch(await reread(seen.name));
  }
}

/** Loads what was deployed. Without the new files the draft stays, until `settleUnanswered` sees them. */
async function settle(fn: FunctionSummary, sent: Draft): Promise<Live | undefined> {
  const project = await queryClient.fetchQuery(projectQuery(fn)).catch(() => undefined);
  await reread(fn.name).catch(() => undefined);
  if (!project) return undefined;
  followDeploy(fn, project, sent);
  return { fn, project };
}

/** Keeps whatever was typed during the deploy of `sent` as edits to the files that it made. */
function followDeploy(fn: FunctionSummary, project: Project, sent: Draft) {
  const typed = draftOf(fn);
  unansweredOf(fn).set(undefined);
  followOwnDeploy(fn, sent.base, project);
  const rest = typed && afterDeploy(project, typed, sent);
  if (rest) setDraft(fn.name, changesAnything(project, rest) || rest.dropped?.length ? rest : undefined);
}

/** Learns the outcome of a deploy that got no answer from the files that are live. */
export function settleUnanswered(fn: FunctionSummary, project: Project) {
  const sent = unansweredOf(fn).value;
  if (!sent || versionOf(project) === sent.base) return;
  if (!isDeployOf(project, sent)) return unansweredOf(fn).set(undefined);
  lastFailureOf(fn).set(undefined);
  followDeploy(fn, project, sent);
  toast(`Deployed ${fn.name}`);
}
