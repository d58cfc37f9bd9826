/** The signed-in user's token and tenant. */

import { computed, signal } from "@preact/signals";
import { browserStore, tabStore } from "./storage";

export interface Session {
  token: string;
  env: string;
  namespace: string;
  email: string;
  role?: "viewer" | "editor";
}

export const session = signal(tabStore.get<Session>("session") ?? browserStore.get<Session>("session"));

/** The open workspace's namespace. Unlike `session`, it stays the same when the user signs in again. */
export const namespace = computed(() => session.value?.namespace);

/** False for a viewer, who is offered nothing that changes the workspace or calls a function. */
export const canEdit = computed(() => session.value?.role !== "viewer");

/** Why the session ended, if the user did not sign out. */
export const signOutReason = signal<string>();

export function beginSession(next: Session, remember: boolean) {
  (remember ? browserStore : tabStore).set("session", next);
  signOutReason.value = undefined;
  session.value = next;
}

export function endSession(reason?: string) {
  browserStore.set("session", undefined);
  tabStore.set("session", undefined);
  signOutReason.value = reason;
  session.value = undefined;
}

/** A storage key that another tenant who signs in with this browser does not share. */
export const tenantKey = (key: string) => `${namespace.value}.${key}`;
