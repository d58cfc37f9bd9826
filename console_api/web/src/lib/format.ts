/** Formats durations, dates, counts and sizes for display. */

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** A length of time in its largest units: `3h 20m`. */
export function duration(milliseconds: number, units = 2): string {
  let seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  if (first < 0) return "0s";
  const parts = UNITS.slice(first, first + units).map(([unit, size]) => {
    const amount = Math.floor(seconds / size);
    seconds %= size;
    return amount ? `${amount}${unit}` : "";
  });
  return parts.filter(Boolean).join(" ");
}

export function relativeTime(moment: number, now: number): string {
  if (moment > now + 5000) return `in ${duration(moment - now)}`;
  if (moment > now) return "now";
  return now - moment < 60_000 ? "just now" : `${duration(now - moment, 1)} ago`;
}

const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const dateTime = (iso: string) => (Number.isNaN(Date.parse(iso)) ? iso : dateTimeFormat.format(new Date(iso)));

export const count = (value: number) => value.toLocaleString("en");

/** Only for a chart's axis: anywhere else, it would hide the number from those who cannot hover. */
export const compactCount = (value: number) => (value < 10_000 ? count(value) : compactFormat.format(value));

export const plural = (amount: number, noun: string) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export function percent(part: number, whole: number): string {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.1 ? "<0.1%" : `${Number(share.toFixed(1))}%`;
}

export function latency(milliseconds: number | null | undefined): string {
  if (milliseconds == null) return "–";
  if (milliseconds >= 999.5) return `${Number((milliseconds / 1000).toFixed(2))} s`;
  return `${Number(milliseconds.toFixed(milliseconds < 10 ? 1 : 0))} ms`;
}

export function bytes(size: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** The first few names, and how many more there are. */
export const someOf = (names: readonly string[], most = 5) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
