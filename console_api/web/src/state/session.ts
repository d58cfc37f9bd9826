import { signal } from "@preact/signals";
import { browserStore, tabStore } from "./storage";

export interface Session {
  token: string;
  env: string;
  namespace: string;
  email: string;
}

export const session = signal(tabStore.get<Session>("session") ?? browserStore.get<Session>("session"));

/** Why the sign-in page is back, when the user did not ask for it. */
export const endedBecause = signal<string>();

export function beginSession(next: Session, remember: boolean) {
  (remember ? browserStore : tabStore).set("session", next);
  endedBecause.value = undefined;
  session.value = next;
}

export function endSession(reason?: string) {
  browserStore.set("session", undefined);
  tabStore.set("session", undefined);
  endedBecause.value = reason;
  session.value = undefined;
}

/** A storage key that another tenant who signs in with this browser does not share. */
export const tenantKey = (key: string) => `${session.value?.namespace}.${key}`;
