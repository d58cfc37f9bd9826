import { useEffect } from "preact/hooks";
import { answer, api, hasStatus, queries } from "../../api/client";
import { type FunctionDetail, functionQuery, unchanged } from "../../api/queries";
import { drafts, type Source, sameSource, setDraft } from "../../state/drafts";
import { toast } from "../../ui/Toasts";
import { useChange } from "../../ui/useChange";

const sourceOf = ({ code, deps }: Source): Source => ({ code, deps });

export type Editing = ReturnType<typeof useEditing>;

/** A function's source as it is being edited, and its deployment. */
export function useEditing(fn: FunctionDetail) {
  const draft = drafts.value.get(fn.name);
  const source = sourceOf(draft ?? fn);
  const unsaved = !sameSource(source, fn);

  const deploy = useChange({
    async mutationFn(sent: Source) {
      await putCode(fn, sent);
      // Whatever was typed during the deploy stays, as a change to what was sent.
      const typed = drafts.value.get(fn.name);
      if (typed) setDraft(fn.name, { ...typed, base: sent });
      await queries.invalidateQueries(functionQuery(fn.name));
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

/** Replaces the source that `fn` shows, and no other. A change to anything else about the function is no conflict. */
async function putCode(fn: FunctionDetail, body: Source) {
  const put = (seen: FunctionDetail) =>
    answer(api.PUT("/console/api/functions/{name}/code", { ...unchanged(seen), body }));
  try {
    await put(fn);
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
    const latest = await queries.fetchQuery({ ...functionQuery(fn.name), staleTime: 0 });
    if (!sameSource(latest, fn)) throw error;
    await put(latest);
  }
}
