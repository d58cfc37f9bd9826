/** The pane that follows a function's log. */

import { Eraser, Pause, Play } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { api, dataOf, readText } from "../../api/client";
import type { FunctionDetail } from "../../api/queries";
import { useVisible } from "../../lib/hooks";
import { LogLines, type Marks } from "../../lib/logLines";
import { inTabStore } from "../../state/perFunction";
import { Badge } from "../../ui/Badges";
import { IconButton } from "../../ui/Button";
import { Input } from "../../ui/Field";

const REDRAW_EVERY = 120;
const LONGEST_BACKOFF = 30_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const COLOUR_CODES = /\u001b\[[0-9;]*[A-Za-z]/g;

const clearedAt = inTabStore<Marks>("log-cleared");

/** Follows a function's log while `on`, and connects again when the stream ends or breaks. */
function useLogStream(fn: FunctionDetail, on: boolean) {
  const [text, setText] = useState("");
  const [failure, setFailure] = useState<string>();
  const received = useMemo(() => new LogLines(clearedAt(fn).value), [fn.uid]);

  useEffect(() => {
    if (!on) return;
    const stop = new AbortController();
    const { signal } = stop;
    const redraw = setInterval(() => setText(received.text), REDRAW_EVERY);
    const follow = async () => {
      const params = { path: { name: fn.name }, query: { follow: true, lines: "json" } } as const;
      const stream = await dataOf(api.GET("/console/api/functions/{name}/logs", { params, parseAs: "stream", signal }));
      setFailure(undefined);
      received.beginStream();
      for await (const piece of readText(stream)) received.add(piece);
    };
    (async () => {
      for (let wait = 1000; !signal.aborted; await new Promise((resume) => setTimeout(resume, wait))) {
        try {
          await follow();
          wait = 1000;
        } catch (error) {
          if (!signal.aborted) setFailure((error as Error).message);
          wait = Math.min(wait * 2, LONGEST_BACKOFF);
        }
      }
    })();
    return () => {
      stop.abort();
      clearInterval(redraw);
    };
  }, [received, on]);

  const clear = () => {
    clearedAt(fn).set(received.clear());
    setText("");
  };
  return { text, failure, clear };
}

export const Logs = ({ fn }: { fn: FunctionDetail }) => <LogPane key={fn.uid} fn={fn} />;

function LogPane({ fn }: { fn: FunctionDetail }) {
  const [paused, setPaused] = useState(false);
  const [filter, setFilter] = useState("");
  // A browser has few connections to one host, and tabs in the background must not use them up.
  const { text, failure, clear } = useLogStream(fn, useVisible() && !paused);
  const output = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  const filtered = useMemo(() => {
    const lines = text.replace(COLOUR_CODES, "").split("\n");
    return lines.filter((line) => line.trim() && line.toLowerCase().includes(filter.toLowerCase())).join("\n");
  }, [text, filter]);

  useLayoutEffect(() => {
    if (atEnd.current) output.current?.scrollTo(0, output.current.scrollHeight);
  }, [filtered]);

  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: { currentTarget: HTMLElement }) => {
    atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  const placeholder = text.trim()
    ? "No line matches the filter."
    : (failure ?? "What the function prints appears here once it is called.");

  return (
    <section class="card pane logs" aria-label="Logs">
      <div class="pane-bar">
        <h2>Logs</h2>
        <span class="row grow" title={failure}>
          <Badge tone={paused ? "neutral" : failure ? "warn" : "good"}>
            <span class={paused ? "dot" : "dot live"} />
            {paused ? "Paused" : failure ? "Reconnecting" : "Live"}
          </Badge>
        </span>
        <Input type="search" aria-label="Filter the log" placeholder="Filter" value={filter} onValue={setFilter} />
        <IconButton
          label={paused ? "Resume the log" : "Pause the log"}
          icon={paused ? Play : Pause}
          onClick={() => setPaused(!paused)}
        />
        <IconButton label="Clear the log" icon={Eraser} onClick={clear} />
      </div>
      <pre class="output" ref={output} tabIndex={0} onScroll={onScroll}>
        {filtered || <span class="muted">{placeholder}</span>}
      </pre>
    </section>
  );
}
