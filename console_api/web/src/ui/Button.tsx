/** Buttons with a label or with only an icon. */

import { LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentProps } from "preact";

interface Props extends Omit<ComponentProps<"button">, "icon"> {
  variant?: "primary" | "danger" | "quiet";
  small?: boolean;
  icon?: LucideIcon;
  /** Shows a spinner and ignores presses, but keeps the focus, which disabling would drop. */
  busy?: boolean;
}

export function Button({ variant, small, icon: Icon, busy, children, onClick, ...rest }: Props) {
  return (
    <button
      type="button"
      class={`button ${variant ?? ""} ${small ? "small" : ""}`}
      aria-busy={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle class="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return <Button class="button quiet icon" aria-label={label} title={label} {...rest} />;
}
