/** Keeps a function's test requests in the browser's storage. */

import { useEffect, useState } from "preact/hooks";
import type { TestRequest } from "../../lib/request";
import { tenantKey } from "../../state/session";
import { browserStore, tabStore } from "../../state/storage";

export type SavedRequest = TestRequest & { name: string };

const keyOf = (fn: string) => tenantKey(`requests.${fn}`);

/** The request in the panel, which lasts as long as the tab. */
export function useCurrentRequest(fn: string, method: string) {
  const [request, setRequest] = useState(
    () => tabStore.get<TestRequest>(keyOf(fn)) ?? { method, path: "", headers: "", body: "" },
  );
  useEffect(() => void tabStore.set(keyOf(fn), request), [fn, request]);
  return [request, setRequest] as const;
}

/** The requests that were saved in this browser. */
export function useSavedRequests(fn: string) {
  const read = () => browserStore.get<SavedRequest[]>(keyOf(fn)) ?? [];
  const [saved, setSaved] = useState(read);
  /** Saves a request under the name, or without one removes the name. */
  const put = (name: string, request?: TestRequest) => {
    // Read again, for what another tab has saved meanwhile.
    const others = read().filter((each) => each.name !== name);
    const next = request ? [...others, { ...request, name }] : others;
    if (!browserStore.set(keyOf(fn), next))
      throw new Error("This browser's storage is full or off. Remove a saved request.");
    setSaved(next);
  };
  return [saved, put] as const;
}

export function forgetRequests(fn: string) {
  for (const store of [browserStore, tabStore]) store.set(keyOf(fn), undefined);
}
