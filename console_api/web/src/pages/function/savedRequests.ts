/** Keeps a function's test requests in the browser's storage. */

import { useEffect, useState } from "preact/hooks";
import type { TestRequest } from "../../lib/request";
import { tenantKey } from "../../state/session";
import { browserStore, tabStore } from "../../state/storage";

export type SavedRequest = TestRequest & { name: string };

type Identity = { name: string; uid: string };
type Store = typeof tabStore;

const keyOf = (fn: string) => tenantKey(`requests.${fn}`);

const write = (store: Store, { name, uid }: Identity, value: unknown) => store.set(keyOf(name), { uid, value });

/** What is kept for this function, and not for an earlier one of the same name. */
function read<T extends object>(store: Store, fn: Identity): T | undefined {
  const found = store.get<T | { uid: string; value: T }>(keyOf(fn.name));
  if (found && "uid" in found) return found.uid === fn.uid ? found.value : undefined;
  // Earlier releases stored no uid, so their requests go to the function that has the name now.
  if (found) write(store, fn, found);
  return found;
}

/** The request in the panel, which lasts as long as the tab. */
export function useCurrentRequest(fn: Identity, method: string) {
  const [request, setRequest] = useState<TestRequest>(
    () => read<TestRequest>(tabStore, fn) ?? { method, path: "", headers: "", body: "" },
  );
  useEffect(() => void write(tabStore, fn, request), [request]);
  return [request, setRequest] as const;
}

/** The requests that were saved in this browser. */
export function useSavedRequests(fn: Identity) {
  const readAll = () => read<SavedRequest[]>(browserStore, fn) ?? [];
  const [saved, setSaved] = useState(readAll);
  /** Saves a request under the name, or without one removes the name. */
  const put = (name: string, request?: TestRequest) => {
    // Read again, for what another tab has saved meanwhile.
    const others = readAll().filter((each) => each.name !== name);
    const next = request ? [...others, { ...request, name }] : others;
    if (!write(browserStore, fn, next))
      throw new Error("This browser's storage is full or off. Remove a saved request.");
    setSaved(next);
  };
  return [saved, put] as const;
}

export function forgetRequests(fn: string) {
  for (const store of [browserStore, tabStore]) store.set(keyOf(fn), undefined);
}
