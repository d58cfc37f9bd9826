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
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

/** `mod+s` works anywhere on the page; a bare key only outside text fields. Neither works behind a dialog. */
export function useShortcut(shortcut: string, action: () => void) {
  const latest = useLatest(action);
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const mod = event.ctrlKey || event.metaKey;
      if (`${mod ? "mod+" : ""}${event.key?.toLowerCase()}` !== shortcut || event.altKey) return;
      if (mod ? event.shiftKey : (event.target as Element).closest("input, textarea, select, [contenteditable]"))
        return;
      event.preventDefault();
      if (!event.repeat && !document.querySelector("dialog[open]")) latest.current();
    };
    addEventListener("keydown", listen, true);
    return () => removeEventListener("keydown", listen, true);
  }, [shortcut, latest]);
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Fission Console`;
  }, [title]);
}

/** View state that lives in the address, so that links and the back button keep it. Empty values are dropped. */
export function useAddressState() {
  const [params, setParams] = useSearchParams();
  const update = (changes: Record<string, string>, { replace = true } = {}) => {
    const next = Object.entries({ ...Object.fromEntries(params), ...changes }).filter(([, value]) => value);
    setParams(new URLSearchParams(next), { replace });
  };
  return [params, update] as const;
}

/** Makes the browser ask before a tab with unsaved work is closed or reloaded. */
export function useUnloadWarning(unsaved: boolean) {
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
  useEffect(() => {
    const listen = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", listen);
    return () => document.removeEventListener("visibilitychange", listen);
  }, []);
  return visible;
}
