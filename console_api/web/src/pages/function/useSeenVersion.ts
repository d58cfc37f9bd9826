/** Ties a dialog's change to the version of the function that the dialog was opened on. */

import { useState } from "preact/hooks";
import { hasStatus, isUnanswered, queryClient } from "../../api/client";
import { type FunctionSummary, functionQuery } from "../../api/queries";
import { draftOf } from "../../state/drafts";
import { inTabStore } from "../../state/perFunction";
import { lastFailureOf } from "./deploying";

/**
 * The last rollback or zip of this tab's, so that a draft's conflict is not blamed on somebody else.
 * Until it is answered it has no `package`, only the `draftBase` of the edits that were open then.
 */
export const ownChangeOf = inTabStore<{ package?: string; draftBase?: string; what: string }>("own-change");

export function useSeenVersion(fn: FunctionSummary) {
  // Not `fn` itself, which follows every poll.
  const [seen, setSeen] = useState(fn);
  const [conflicted, setConflicted] = useState(false);
  const [own, failure] = [ownChangeOf(fn), lastFailureOf(fn)];

  /** Makes the change. After a conflict, which names the newer revision, the next try replaces that one. */
  async function change(what: string, send: (seen: FunctionSummary) => Promise<FunctionSummary>) {
    const earlier = own.value;
    own.set({ draftBase: draftOf(fn)?.base, what });
    try {
      const changed = await send(seen);
      own.set({ package: changed.package, what });
      failure.set(undefined);
      return changed;
    } catch (error) {
      if (!isUnanswered(error)) own.set(earlier);
      if (!hasStatus(error, 412)) throw error;
      const latest = await queryClient.fetchQuery({ ...functionQuery(fn.name), staleTime: 0 });
      setSeen(latest);
      setConflicted(true);
      const how =
        latest.package === seen.package ? "Its code is the same." : `Revision ${latest.revision} is live now.`;
      throw new Error(`Somebody else changed ${fn.name} after you opened this dialog, so nothing was done. ${how}`);
    }
  }

  return { change, conflicted };
}
