/** Stores JSON in the browser's local and session storage. */

/** Web storage that tolerates being full, switched off or holding something unreadable. */
function safeStorage(area: () => Storage) {
  return {
    get<T>(key: string): T | undefined {
      try {
        return JSON.parse(area().getItem(`fission.${key}`) ?? "null") ?? undefined;
      } catch {
        return undefined;
      }
    },
    /** Stores the value, or removes the key when there is none. Says whether that worked. */
    set(key: string, value: unknown): boolean {
      try {
        if (value === undefined) area().removeItem(`fission.${key}`);
        else area().setItem(`fission.${key}`, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

export const browserStore = safeStorage(() => localStorage);
export const tabStore = safeStorage(() => sessionStorage);
