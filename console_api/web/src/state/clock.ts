/** The current time as a signal, for countdowns and relative times. */

import { signal } from "@preact/signals";

/** The time in milliseconds. One timer serves every countdown on the page. */
export const now = signal(Date.now());

setInterval(() => {
  if (!document.hidden) now.value = Date.now();
}, 1000);
