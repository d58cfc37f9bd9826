/** Keeps what has been filled in on New function: the text in the tab's storage, and the zip in memory. */

import { effect, signal } from "@preact/signals";
import { languageOf } from "../lib/languages";
import { tenantKey } from "./session";
import { tabStore } from "./storage";

/** Where the code comes from. These are also the page's query. */
export interface Origin {
  from: string;
  language: string;
  template: string;
}

export interface NewFunctionDraft {
  origin: Origin;
  fields: { name: string; route: string; entrypoint: string; timeout: string; ttl: string };
  /** Until they are chosen, the code decides. */
  methods?: string[];
  /** The edited files of each starter, by path, so that a look at another one loses nothing. */
  typed: Record<string, Record<string, string>>;
  archive?: File;
  /** Outlasts the zip, which a reload drops. */
  archiveName?: string;
}

const EMPTY: NewFunctionDraft = {
  origin: { from: "", language: "", template: "" },
  fields: { name: "", route: "", entrypoint: "", timeout: "", ttl: "" },
  typed: {},
};
const KEY = "new-function";

const kept = signal(EMPTY);

function stored(): NewFunctionDraft {
  const found = tabStore.get<NewFunctionDraft | Record<string, { code: string; deps: string }>>(tenantKey(KEY));
  if (!found) return EMPTY;
  if ("typed" in found) return found as NewFunctionDraft;
  // Earlier releases stored only the code of each language.
  const typed = Object.entries(found).map(([name, { code, deps }]) => {
    const { mainFile, depsFile } = languageOf(name);
    return [name, { [mainFile]: code, ...(depsFile && { [depsFile]: deps }) }];
  });
  return { ...EMPTY, typed: Object.fromEntries(typed) };
}

// The key is another for each user and workspace, so nothing of one stays in memory for the next.
effect(() => {
  kept.value = stored();
});

export const newFunctionDraft = () => kept.value;

function keep(draft: NewFunctionDraft) {
  kept.value = draft;
  // When the store is full, an older copy must not come back in place of this one.
  const isStored = isFilledIn(draft) && tabStore.set(tenantKey(KEY), { ...draft, archive: undefined });
  if (!isStored) tabStore.set(tenantKey(KEY), undefined);
}

export const changeNewFunction = (change: Partial<NewFunctionDraft>) =>
  keep({ ...kept.peek(), ...change, ...(change.archive && { archiveName: change.archive.name }) });

export const clearNewFunction = (spared: Partial<NewFunctionDraft> = {}) => keep({ ...EMPTY, ...spared });

/** Whether the form holds anything that would be missed. */
export const isFilledIn = ({ fields, methods, typed, archiveName }: NewFunctionDraft) =>
  Boolean(methods || archiveName || Object.keys(typed).length || Object.values(fields).some(Boolean));

addEventListener("beforeunload", (event) => {
  if (isFilledIn(kept.value)) event.preventDefault();
});
