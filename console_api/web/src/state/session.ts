/** The signed-in user's token and tenant. */

import { signal } from "@preact/signals";
import { browserStore, tabStore } from "./storage";

export interface Session {
  token: string;
  env: string;
  namespace: string;
  email: string;
}

export const session = signal(tabStore.get<Session>("session") ?? browserStore.get<Session>("session"));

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
export const tenantKey = (key: string) => `${session.value?.namespace}.${key}`;
