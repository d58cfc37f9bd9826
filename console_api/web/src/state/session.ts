/** The signed-in user and the workspace that this tab has open. Signing in and out is shared between tabs. */

import { batch, computed, signal } from "@preact/signals";
import type { components } from "../api/schema";
import { browserStore, tabStore } from "./storage";

export type Membership = components["schemas"]["Membership"];

/** What signs a request in: a pasted token, or the key that goes with the sign-in button's cookie. */
export interface Credential {
  token?: string;
  key?: string;
  env: string;
}

export interface Session extends Credential {
  /** Of the personal workspace. It also tells one user from another. */
  namespace: string;
  /** How to name the user. An earlier release stored only `email`. */
  user?: string;
  email?: string;
  workspaces?: Membership[];
  /** The last sign-out in this browser before the session began. A later one ends it. */
  afterSignOut?: string;
}

export const WORKSPACE_PARAMETER = "workspace";

/** The workspace in the page's address. Switching loads the page anew, so nothing of one is left in another. */
export const askedWorkspace = new URLSearchParams(globalThis.location?.search).get(WORKSPACE_PARAMETER) || undefined;

const unlessSignedOut = (stored?: Session) =>
  stored?.afterSignOut === browserStore.get<string>("sign-out") ? stored : undefined;

export const session = signal(unlessSignedOut(tabStore.get("session")) ?? unlessSignedOut(browserStore.get("session")));
if (!unlessSignedOut(tabStore.get("session"))) tabStore.set("session", undefined);

/** True while the console refuses the session. The page stays as it is, under a dialog that signs in again. */
export const expired = signal(false);

export const userName = computed(() => session.value?.user || session.value?.email || "");

export const workspaces = computed((): Membership[] =>
  session.value
    ? (session.value.workspaces ?? [{ namespace: session.value.namespace, team: null, role: "editor" }])
    : [],
);

/** The open workspace. It is undefined if the address names one that is not the user's. */
export const workspace = computed(() =>
  askedWorkspace ? workspaces.value.find((each) => each.namespace === askedWorkspace) : workspaces.value[0],
);

/** The open workspace's namespace. Unlike `session`, it stays the same when the user signs in again. */
export const namespace = computed(() => session.value && (askedWorkspace ?? session.value.namespace));

/** False for a viewer, who is offered nothing that changes the workspace or calls a function. */
export const canEdit = computed(() => workspace.value?.role !== "viewer");

const storagePrefix = computed(() => [...new Set([session.value?.namespace, namespace.value])].join("/"));

/** A storage key that neither another user of this browser nor another workspace shares. */
export const tenantKey = (key: string) => `${storagePrefix.value}.${key}`;

export const sameCredential = (a?: Credential, b?: Credential) => a?.token === b?.token && a?.key === b?.key;

function use(next: Session | undefined) {
  batch(() => {
    session.value = next;
    expired.value = false;
  });
}

export function beginSession(begun: Session, remember: boolean) {
  const next = { ...begun, afterSignOut: browserStore.get<string>("sign-out") };
  tabStore.set("session", undefined);
  (remember ? browserStore : tabStore).set("session", next);
  use(next);
}

/** Writes to where the credential is stored, and leaves alone one that another tab has stored since. */
function replaceStored(credential: Credential, next: Session | undefined) {
  for (const store of [tabStore, browserStore])
    if (sameCredential(store.get("session"), credential)) store.set("session", next);
}

/** Takes in the user's name and workspaces of today. */
export function updateSession(credential: Credential, changes: Pick<Session, "user" | "workspaces">) {
  const current = session.peek();
  const next = current && { ...current, ...changes };
  if (!sameCredential(current, credential) || JSON.stringify(next) === JSON.stringify(current)) return;
  replaceStored(credential, next);
  session.value = next;
}

/** The console has refused this credential. The user may have signed in afresh since, here or in another tab. */
export function expireSession(refused: Credential) {
  replaceStored(refused, undefined);
  if (!sameCredential(session.peek(), refused)) return;
  expired.value = true;
  followOtherTabs();
}

/** Signs out every tab, also one that is asleep or keeps a session of its own. Returns the sessions that it knew. */
export function endSession() {
  const known = [browserStore.get<Session>("session"), session.peek()];
  browserStore.set("sign-out", `${Date.now()}.${Math.random()}`);
  browserStore.set("session", undefined);
  tabStore.set("session", undefined);
  use(undefined);
  return known;
}

function followOtherTabs() {
  if (session.peek() && !unlessSignedOut(session.peek())) {
    tabStore.set("session", undefined);
    use(undefined);
  }
  const current = session.peek();
  const shared = unlessSignedOut(browserStore.get("session"));
  if (!shared || tabStore.get("session") || sameCredential(shared, current)) return;
  // Another user's sign-in does not take over a tab that still works.
  if (!current || expired.peek() || shared.namespace === current.namespace) use(shared);
}

for (const event of ["storage", "pageshow"]) globalThis.addEventListener?.(event, followOtherTabs);
