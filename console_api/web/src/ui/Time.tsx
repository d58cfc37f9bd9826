import { Hourglass } from "lucide-preact";
import { dateTime, relative, span } from "../lib/format";
import { now } from "../state/clock";
import { Badge } from "./Surfaces";

export function Moment({ at }: { at: string | null | undefined }) {
  if (!at) return <span class="muted">–</span>;
  return (
    <time dateTime={at} title={dateTime(at)}>
      {relative(Date.parse(at), now.value)}
    </time>
  );
}

export function Countdown({ until }: { until: string }) {
  const left = Date.parse(until) - now.value;
  return (
    <Badge tone={left < 3_600_000 ? "warn" : "neutral"}>
      <Hourglass />
      <time dateTime={until} title={`Deleted after ${dateTime(until)}`}>
        {left > 0 ? `${span(left)} left` : "Expired"}
      </time>
    </Badge>
  );
}
