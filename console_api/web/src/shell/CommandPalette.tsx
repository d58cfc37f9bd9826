/** The dialog that jumps to any page or function by a few letters of what the list says of it. */

import { Code, type LucideIcon, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { useFunctions } from "../api/queries";
import { captionOf, hasWords, searchTextOf } from "../lib/search";
import { canEdit } from "../state/session";
import { hasUnsavedChanges } from "../state/unsaved";
import { useModal } from "../ui/Dialog";
import { functionHref, NAV_LINKS, NEW_FUNCTION } from "./navigation";

const MAX_MATCHES = 9;

interface Destination {
  href: string;
  label: string;
  icon: LucideIcon;
  caption?: string;
  /** What it is found by, beside its label. */
  text?: string;
}

export function CommandPalette({ onClose }: { onClose: () => void }) {
  const modal = useModal();
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  const [active, setActive] = useState(0);
  const functions = (useFunctions().data ?? []).map((fn) => ({
    href: functionHref(fn.name),
    label: fn.name,
    icon: Code,
    caption: captionOf(fn),
    text: searchTextOf(fn, hasUnsavedChanges(fn)),
  }));
  const creation = canEdit.value ? [{ href: NEW_FUNCTION, label: "New function", icon: Plus }] : [];
  const destinations: Destination[] = [...creation, ...NAV_LINKS, ...functions];
  const search = typed.trim().toLowerCase();
  // The whole name first, then names that hold the search early, then what matches only by its other words.
  const position = ({ label }: Destination) => {
    const at = label.toLowerCase().indexOf(search);
    return label.toLowerCase() === search ? -1 : at < 0 ? Number.MAX_SAFE_INTEGER : at;
  };
  const matches = destinations
    .filter(({ label, text }) => hasWords(text ?? label, search))
    .sort((a, b) => position(a) - position(b))
    .slice(0, MAX_MATCHES);

  const go = (index: number) => {
    const link = matches[index];
    if (!link) return;
    onClose();
    navigate(link.href);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (step) setActive((active + step + matches.length) % (matches.length || 1));
    else go(active);
  };

  return (
    <dialog
      ref={modal}
      class="palette"
      aria-label="Jump to"
      onClose={onClose}
      onPointerDown={(event) => event.target === modal.current && onClose()}
    >
      <input
        role="combobox"
        aria-label="A page or a function"
        aria-expanded={matches.length > 0}
        aria-controls="matches"
        aria-activedescendant={matches[active] && `match-${active}`}
        placeholder="Jump to a page or a function…"
        autocomplete="off"
        value={typed}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setTyped(event.currentTarget.value);
          setActive(0);
        }}
      />
      <div id="matches" role="listbox" aria-label="Matches" hidden={!matches.length}>
        {matches.map(({ href, label, caption, icon: Icon }, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the field above takes the keys
          <div
            key={href}
            id={`match-${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            onClick={() => go(index)}
            onPointerMove={() => setActive(index)}
          >
            <Icon />
            <span class="truncate grow">{label}</span>
            {caption && <span class="small nowrap">{caption}</span>}
          </div>
        ))}
      </div>
      {!matches.length && <p class="card-body muted">No page or function matches that.</p>}
    </dialog>
  );
}
