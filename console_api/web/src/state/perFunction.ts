/** State that belongs to one function, and outlives the page that shows it. */

import { effect, signal } from "@preact/signals";
import { tenantKey } from "./session";
import { tabStore } from "./storage";

export interface Slot<T> {
  /** Reading it in a component subscribes that component. */
  readonly value: T | undefined;
  set(value: T | undefined): void;
}

/** Gives each function a slot in memory, by its uid: a later function of the same name starts empty. */
export const inMemory = <T>() => slots<T>(() => ({}));

/** The same, but the slot is also in the tab's storage, so that it survives a reload. */
export const inTabStore = <T>(kind: string) =>
  slots<T>((uid) => {
    const key = tenantKey(`${kind}.${uid}`);
    // When the store is full, an older value must not come back in place of this one.
    return { first: tabStore.get<T>(key), save: (value) => tabStore.set(key, value) || tabStore.set(key, undefined) };
  });

function slots<T>(open: (uid: string) => { first?: T; save?: (value: T | undefined) => void }) {
  const known = new Map<string, Slot<T>>();
  // The key changes with the user, and nothing of one user's stays in memory for the next.
  effect(() => {
    tenantKey("");
    known.clear();
  });
  return ({ uid }: { uid: string }): Slot<T> => {
    let slot = known.get(uid);
    if (!slot) {
      const { first, save } = open(uid);
      const state = signal(first);
      slot = {
        get value() {
          return state.value;
        },
        set(value) {
          state.value = value;
          save?.(value);
        },
      };
      known.set(uid, slot);
    }
    return slot;
  };
}
