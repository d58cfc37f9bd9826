/** Keeps each function's undeployed edits in the tab's storage. */

import { effect, signal } from "@preact/signals";
import type { Draft } from "../lib/draft";
import { namespace, tenantKey } from "./session";
import { tabStore } from "./storage";

/** The code of a one-file function. */
export interface Source {
  code: string;
  deps: string;
}

/** How earlier releases stored a draft. It becomes a Draft when its function is opened. */
export interface OneFileDraft extends Source {
  base: Source;
}

/** How much of the tab's storage one draft's uploads may take. Browsers allow about 5 MB in all. */
const STORED_UPLOAD_BYTES = 2 ** 20;

/** The drafts by function name. They survive navigation, a reload and an expired sign-in, but not closing the tab. */
export const drafts = signal<ReadonlyMap<string, Draft | OneFileDraft>>(new Map());

/** False while the drafts are in memory only, because the tab's storage is full or switched off. */
export const draftsAreStored = signal(true);

effect(() => {
  drafts.value = new Map(namespace.value ? tabStore.get<[string, Draft | OneFileDraft][]>(tenantKey("drafts")) : []);
});

interface Identity {
  name: string;
  uid: string;
}

export function draftOf({ name, uid }: Identity): Draft | undefined {
  const draft = drafts.value.get(name);
  return draft && "uid" in draft && draft.uid === uid ? draft : undefined;
}

export function hasDraft({ name, uid }: Identity): boolean {
  const draft = drafts.value.get(name);
  return draft !== undefined && (!("uid" in draft) || draft.uid === uid);
}

export function setDraft(name: string, draft: Draft | undefined) {
  const next = new Map(drafts.value);
  if (draft) next.set(name, draft);
  else next.delete(name);
  drafts.value = next;
  const storable = [...next].map(([key, each]) => [key, "uid" in each ? withoutLargeUploads(each) : each]);
  draftsAreStored.value = tabStore.set(tenantKey("drafts"), storable);
  // When the store is full, an older copy must not come back in place of this one.
  if (!draftsAreStored.value) tabStore.set(tenantKey("drafts"), undefined);
}

function withoutLargeUploads(draft: Draft): Draft {
  let room = STORED_UPLOAD_BYTES;
  const edits: Draft["edits"] = [];
  const dropped = [...(draft.dropped ?? [])];
  for (const [path, file] of draft.edits) {
    const size = file?.base64?.length ?? 0;
    if (size > room) dropped.push(path);
    else {
      room -= size;
      edits.push([path, file]);
    }
  }
  return { ...draft, edits, dropped };
}

addEventListener("beforeunload", (event) => {
  if (drafts.value.size) event.preventDefault();
});
