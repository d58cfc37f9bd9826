/** The state of a function's unsaved code, and the mutation that deploys it. */

import { useEffect } from "preact/hooks";
import { api, dataOf, hasStatus, queryClient } from "../../api/client";
import { type FunctionDetail, functionQuery, ifUnchanged } from "../../api/queries";
import { drafts, type Source, sameSource, setDraft } from "../../state/drafts";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";

const sourceOf = ({ code, deps }: Source): Source => ({ code, deps });

export type Editing = ReturnType<typeof useEditing>;

/** A function's source as it is being edited, and its deployment. */
export function useEditing(fn: FunctionDetail) {
  const draft = drafts.value.get(fn.name);
  const source = sourceOf(draft ?? fn);
  const unsaved = !sameSource(source, fn);

  const deploy = useSlowMutation({
    async mutationFn(sent: Source) {
      await putCode(fn, sent);
      // Whatever was typed during the deploy stays, as a change to what was sent.
      const typed = drafts.value.get(fn.name);
      if (typed) setDraft(fn.name, { ...typed, base: sent });
      await queryClient.invalidateQueries(functionQuery(fn.name));
      // The page may have been left by now, so this cannot wait for the effect below.
      if (sameSource(drafts.value.get(fn.name) ?? sent, sent)) setDraft(fn.name, undefined);
    },
    onSuccess: () => toast(`Deployed ${fn.name}`),
  });

  useEffect(() => {
    if (draft && !unsaved && !deploy.isPending) setDraft(fn.name, undefined);
  }, [draft, unsaved, deploy.isPending, fn.name]);

  return {
    source,
    unsaved,
    /** Somebody else has deployed since the edits began. */
    stale: unsaved && !deploy.isPending && draft !== undefined && !sameSource(draft.base, fn),
    deploy,
    edit: (next: Source) => setDraft(fn.name, { ...next, base: draft?.base ?? sourceOf(fn) }),
    discard() {
      setDraft(fn.name, undefined);
      deploy.reset();
    },
  };
}

/** Saves the code, unless the deployed source is no longer that of `fn`. Any other change is not a conflict. */
async function putCode(fn: FunctionDetail, body: Source) {
  const put = (seen: FunctionDetail) =>
    dataOf(api.PUT("/console/api/functions/{name}/code", { ...ifUnchanged(seen), body }));
  try {
    await put(fn);
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
    const latest = await queryClient.fetchQuery({ ...functionQuery(fn.name), staleTime: 0 });
    if (!sameSource(latest, fn)) throw error;
    await put(latest);
  }
}
