/** Describes a cron schedule in words. */

import cronstrue from "cronstrue";

const UNITS: Record<string, string> = { h: "hour", m: "minute", s: "second" };

/** A schedule in Fission's dialect, in words; empty when it cannot be put into words. The API judges validity. */
export function cronInWords(cron: string): string {
  const [, zone, schedule = ""] = cron.trim().match(/^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/s) ?? [];
  if (schedule.startsWith("@every ")) return intervalInWords(schedule.slice(7).trim());
  try {
    const words = cronstrue.toString(schedule, { use24HourTimeFormat: true }).replace(/^At [\d:]+$/, "$&, every day");
    return zone || /\d\d:\d\d/.test(words) ? `${words} (${zone ?? "UTC"})` : words;
  } catch {
    return "";
  }
}

function intervalInWords(duration: string): string {
  if (!/^(\d+(\.\d+)?[hms])+$/.test(duration)) return `Every ${duration}`;
  const parts = [...duration.matchAll(/([\d.]+)([hms])/g)].filter(([, amount]) => Number(amount) > 0);
  const words = parts.map(([, amount, unit = ""]) => `${amount} ${UNITS[unit]}${amount === "1" ? "" : "s"}`);
  return `Every ${(words.join(" ") || "second").replace(/^1 (\w+)$/, "$1")}`;
}
