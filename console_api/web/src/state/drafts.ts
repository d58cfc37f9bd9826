/** Keeps each function's undeployed code in the tab's storage. */

import { effect, signal } from "@preact/signals";
import { session, tenantKey } from "./session";
import { tabStore } from "./storage";

export interface Source {
  code: string;
  deps: string;
}

/** Edits that are not deployed, with the source that they started from. */
export interface Draft extends Source {
  base: Source;
}

export const sameSource = (a: Source, b: Source) => a.code === b.code && a.deps === b.deps;

/** The drafts by function name. They survive navigation, a reload and an expired sign-in, but not closing the tab. */
export const drafts = signal<ReadonlyMap<string, Draft>>(new Map());

effect(() => {
  drafts.value = new Map(session.value ? tabStore.get<[string, Draft][]>(tenantKey("drafts")) : []);
});

export function setDraft(name: string, draft: Draft | undefined) {
  const next = new Map(drafts.value);
  if (draft) next.set(name, draft);
  else next.delete(name);
  drafts.value = next;
  // When the store is full, an older copy must not come back in place of this one.
  if (!tabStore.set(tenantKey("drafts"), [...next])) tabStore.set(tenantKey("drafts"), undefined);
}

addEventListener("beforeunload", (event) => {
  if (drafts.value.size) event.preventDefault();
});
