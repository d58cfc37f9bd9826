/** The dialog that jumps to any page or function by a few letters of its name. */

import { Code, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { useFunctions } from "../api/queries";
import { useModal } from "../ui/Dialog";
import { functionHref, NAV_LINKS, NEW_FUNCTION } from "./navigation";

const MAX_MATCHES = 9;

export function CommandPalette({ onClose }: { onClose: () => void }) {
  const modal = useModal();
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  const [active, setActive] = useState(0);
  const functions = (useFunctions().data ?? []).map(({ name }) => ({
    href: functionHref(name),
    label: name,
    icon: Code,
  }));
  const search = typed.trim().toLowerCase();
  const position = ({ label }: { label: string }) => label.toLowerCase().indexOf(search);
  const matches = [{ href: NEW_FUNCTION, label: "New function", icon: Plus }, ...NAV_LINKS, ...functions]
    .filter((link) => position(link) >= 0)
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
        {matches.map(({ href, label, icon: Icon }, index) => (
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
            <span class="truncate">{label}</span>
          </div>
        ))}
      </div>
      {!matches.length && <p class="card-body muted">No page or function has that in its name.</p>}
    </dialog>
  );
}
