/** The choice between the light and the dark theme. */

import { computed, effect, signal } from "@preact/signals";
import { browserStore } from "./storage";

type Theme = "light" | "dark";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const system = signal<Theme>(prefersDark.matches ? "dark" : "light");
const chosen = signal(browserStore.get<Theme>("theme"));

prefersDark.addEventListener("change", (event) => {
  system.value = event.matches ? "dark" : "light";
});

export const theme = computed(() => chosen.value ?? system.value);

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

/** Switching back to the system's theme follows the system again. */
export function toggleTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  chosen.value = next === system.value ? undefined : next;
  browserStore.set("theme", chosen.value);
}
