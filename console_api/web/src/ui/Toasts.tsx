/** Brief messages that appear over the page and go away by themselves. */

import { signal } from "@preact/signals";
import type { Tone } from "./Badges";
import { TONE_ICONS } from "./Feedback";
import { StaleNotice } from "./StaleNotice";

const toasts = signal<{ id: number; text: string; tone: Tone }[]>([]);
let lastId = 0;

export function toast(text: string, tone: Tone = "good") {
  const id = ++lastId;
  toasts.value = [...toasts.value.slice(-2), { id, text, tone }];
  setTimeout(
    () => {
      toasts.value = toasts.value.filter((each) => each.id !== id);
    },
    tone === "bad" || tone === "warn" ? 8000 : 3500,
  );
}

export function Toasts() {
  return (
    <div class="overlays">
      <div class="toasts" role="status">
        {toasts.value.map(({ id, text, tone }) => {
          const Icon = TONE_ICONS[tone];
          return (
            <div key={id} class={`toast ${tone}`}>
              <Icon />
              {text}
            </div>
          );
        })}
      </div>
      <StaleNotice />
    </div>
  );
}
