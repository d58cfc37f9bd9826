/** Keeps each function's unsaved variables. They may be secret, so they stay in memory and out of web storage. */

import { effect, signal } from "@preact/signals";
import type { Variables } from "../lib/variables";
import { tenantKey } from "./session";

export interface VariableRow {
  id: number;
  name: string;
  value: string;
}

export interface VariableEdits {
  rows: VariableRow[];
  /** The function as it was when the edits began. */
  began: { name: string; uid: string; etag: string; env_vars: Variables };
}

/** By uid, so that a later function of the same name starts empty. */
const kept = signal<ReadonlyMap<string, VariableEdits>>(new Map());

// Reading a key makes this run for each user and workspace, so that nothing of one stays in memory for the next.
effect(() => {
  tenantKey("variables");
  kept.value = new Map();
});

type Identity = { uid: string };

export const variableEditsOf = ({ uid }: Identity): VariableEdits | undefined => kept.value.get(uid);

export const hasVariableEdits = ({ uid }: Identity) => kept.value.has(uid);

export function setVariableEdits({ uid }: Identity, edits: VariableEdits | undefined) {
  const next = new Map(kept.peek());
  if (edits) next.set(uid, edits);
  else next.delete(uid);
  kept.value = next;
}

/** Drops the edits of functions that no longer exist, which nobody could save or discard. */
export function keepVariableEditsOf(existing: readonly Identity[]) {
  for (const uid of kept.peek().keys())
    if (!existing.some((fn) => fn.uid === uid)) setVariableEdits({ uid }, undefined);
}

addEventListener("beforeunload", (event) => {
  if (kept.value.size) event.preventDefault();
});
