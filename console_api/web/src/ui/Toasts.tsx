import { signal } from "@preact/signals";
import { TONE_ICONS } from "./States";
import type { Tone } from "./Surfaces";

const shown = signal<{ id: number; text: string; tone: Tone }[]>([]);
let lastId = 0;

export function toast(text: string, tone: Tone = "good") {
  const id = ++lastId;
  shown.value = [...shown.value.slice(-2), { id, text, tone }];
  setTimeout(
    () => {
      shown.value = shown.value.filter((each) => each.id !== id);
    },
    tone === "bad" ? 8000 : 3500,
  );
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {shown.value.map(({ id, text, tone }) => {
        const Icon = TONE_ICONS[tone];
        return (
          <div key={id} class={`toast ${tone}`}>
            <Icon />
            {text}
          </div>
        );
      })}
    </div>
  );
}
