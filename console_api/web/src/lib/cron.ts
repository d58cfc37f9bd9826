/** Takes a schedule's time zone off it and puts it back. Only the API reads the rest, with the timer's own rules. */

export interface ZonedSchedule {
  expression: string;
  zone: string;
}

/** `zone` is undefined if the text names none. */
export function splitZone(cron: string): { expression: string; zone?: string } {
  const [, zone, expression = cron] = cron.match(/^\s*(?:CRON_)?TZ=(\S*) +(.*)$/s) ?? [];
  return { expression, zone: zone === "" || zone === "Local" ? "UTC" : zone };
}

/** An interval, such as `@every 90s`, is the same in every zone. */
export const isInterval = (expression: string) => expression.trim().startsWith("@every");

export function joinZone({ expression, zone }: ZonedSchedule): string {
  const text = expression.trim();
  return zone === "UTC" || !text || isInterval(text) ? text : `CRON_TZ=${zone} ${text}`;
}

export function browserZone(): string {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // A browser may give an offset, or Etc/Unknown, which the timer does not know.
  return /^[A-Z]/.test(zone ?? "") && !/^Etc\/(UTC|Unknown)$/.test(zone) ? zone : "UTC";
}

/** UTC and the browser's zone, then every other. */
export const zoneNames = (chosen: string) => [
  ...new Set(["UTC", browserZone(), ...Intl.supportedValuesOf("timeZone"), chosen]),
];
