/** The log of a queue trigger's consumer, which opens at its newest line and follows it. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, type Schemas } from "../../api/client";
import { byName, usePolled } from "../../api/queries";
import { dateTime } from "../../lib/format";
import { QueryView } from "../../ui/Feedback";

const POLL_MS = 5000;
const NEAR_THE_END_PX = 24;
const TONES: Record<string, string> = { warning: "text-warn", error: "text-bad", critical: "text-bad" };

export function ConsumerLog({ name }: { name: string }) {
  const [open, setOpen] = useState(false);
  const getLog = () => api.GET("/console/api/mqtriggers/{name}/logs", byName(name));
  const log = usePolled(["consumer", name], getLog, { enabled: open, refetchInterval: POLL_MS });
  return (
    <details class="small" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="muted">Consumer's log</summary>
      {open && <QueryView query={log}>{({ entries }) => <Entries name={name} entries={entries} />}</QueryView>}
    </details>
  );
}

function Entries({ name, entries }: { name: string; entries: Schemas["LogEntry"][] }) {
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [entries]);
  const noteScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: { currentTarget: HTMLElement }) => {
    following.current = scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
  };

  return (
    <div
      ref={box}
      class="output consumer-log"
      role="log"
      aria-label={`Log of ${name}`}
      tabIndex={0}
      onScroll={noteScroll}
    >
      {entries.map(({ time, level, text }, index) => (
        <p key={index} class={TONES[level]}>
          {time && (
            <time class="muted" dateTime={time}>
              {dateTime(time)}{" "}
            </time>
          )}
          {text}
        </p>
      ))}
      {!entries.length && "It has printed nothing yet."}
    </div>
  );
}
