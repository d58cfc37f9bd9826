/** General hooks for debouncing, keyboard shortcuts, the URL and the browser tab. */

import { useEffect, useRef, useState } from "preact/hooks";
import { useSearchParams } from "wouter-preact";

export const MOD = /Mac|iPhone|iPad/.test(navigator.platform) ? "⌘" : "Ctrl";

/** A ref that always holds this render's value, for listeners that outlive the render. */
export function useLatest<T>(value: T) {
  const ref = useRef(value);
  ref.current = value;
  return ref;
}

export function useDebounced<T>(value: T, milliseconds: number): T {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return debounced;
}

/** Calls the latest `listener` for these events, in the capture phase, for as long as the component is mounted. */
export function useWindowEvents<E extends Event>(types: string[], listener: (event: E) => void) {
  const latest = useLatest(listener);
  useEffect(() => {
    const stop = new AbortController();
    const options = { capture: true, signal: stop.signal };
    for (const type of types) addEventListener(type, (event) => latest.current(event as E), options);
    return () => stop.abort();
  }, []);
}

/** `mod+s` works anywhere on the page; a bare key only outside text fields. Neither works behind a dialog. */
export function useShortcut(shortcut: string, action: () => void) {
  useWindowEvents(["keydown"], (event: KeyboardEvent) => {
    const mod = event.ctrlKey || event.metaKey;
    if (`${mod ? "mod+" : ""}${event.key?.toLowerCase()}` !== shortcut || event.altKey) return;
    if (mod ? event.shiftKey : (event.target as Element).closest("input, textarea, select, [contenteditable]")) return;
    event.preventDefault();
    if (!event.repeat && !document.querySelector("dialog[open]")) action();
  });
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Fission Console`;
  }, [title]);
}

/** View state that is kept in the URL's query, so that links and the back button keep it. Empty values are dropped. */
export function useUrlState() {
  const [params, setParams] = useSearchParams();
  const update = (changes: Record<string, string>, { replace = true } = {}) => {
    const next = Object.entries({ ...Object.fromEntries(params), ...changes }).filter(([, value]) => value);
    setParams(new URLSearchParams(next), { replace });
  };
  return [params, update] as const;
}

/** Makes the browser ask before a tab with unsaved work is closed or reloaded. */
export function useUnloadWarning(unsaved: boolean) {
  // Only while it is needed: a browser may keep a page with this listener out of its back/forward cache.
  useEffect(() => {
    if (!unsaved) return;
    const warn = (event: BeforeUnloadEvent) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [unsaved]);
}

/** False while the tab is in the background. */
export function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useWindowEvents(["visibilitychange"], () => setVisible(!document.hidden));
  return visible;
}
