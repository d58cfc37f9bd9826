/** Relative times and countdowns that keep themselves up to date. */

import { Hourglass } from "lucide-preact";
import { dateTime, duration, relativeTime } from "../lib/format";
import { now } from "../state/clock";
import { Badge } from "./Badges";

export function RelativeTime({ at }: { at: string | null | undefined }) {
  if (!at) return <span class="muted">–</span>;
  return (
    <time dateTime={at} title={dateTime(at)}>
      {relativeTime(Date.parse(at), now.value)}
    </time>
  );
}

export function Countdown({ until }: { until: string }) {
  const left = Date.parse(until) - now.value;
  return (
    <Badge tone={left < 3_600_000 ? "warn" : "neutral"}>
      <Hourglass />
      <time dateTime={until} title={`Deleted after ${dateTime(until)}`}>
        {left > 0 ? `${duration(left)} left` : "Expired"}
      </time>
    </Badge>
  );
}
