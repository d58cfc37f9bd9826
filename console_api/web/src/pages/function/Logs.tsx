/** The pane that follows a function's log. */

import { Eraser, Pause, Play } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { api, dataOf, readText } from "../../api/client";
import type { FunctionDetail } from "../../api/queries";
import { useVisible } from "../../lib/hooks";
import { Badge } from "../../ui/Badges";
import { IconButton } from "../../ui/Button";
import { Input } from "../../ui/Field";

const KEPT_CHARACTERS = 200_000;
const REDRAW_EVERY = 120;
const LONGEST_BACKOFF = 30_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const COLOUR_CODES = /\u001b\[[0-9;]*[A-Za-z]/g;

/** Follows a function's log while `on`, and connects again when the stream ends or breaks. */
function useLogStream(name: string, on: boolean) {
  const [text, setText] = useState("");
  const [failure, setFailure] = useState<string>();
  const received = useRef("");

  useEffect(() => {
    if (!on) return;
    const stop = new AbortController();
    const { signal } = stop;
    const redraw = setInterval(() => setText(received.current), REDRAW_EVERY);
    const follow = async () => {
      const params = { path: { name }, query: { follow: true } };
      const stream = await dataOf(api.GET("/console/api/functions/{name}/logs", { params, parseAs: "stream", signal }));
      setFailure(undefined);
      // Every stream begins with the latest lines, so it replaces what the last one brought.
      let first = true;
      for await (const piece of readText(stream)) {
        received.current = ((first ? "" : received.current) + piece).slice(-KEPT_CHARACTERS);
        first = false;
      }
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
  }, [name, on]);

  const clear = () => {
    received.current = "";
    setText("");
  };
  return { text, failure, clear };
}

export function Logs({ fn }: { fn: FunctionDetail }) {
  const [paused, setPaused] = useState(false);
  const [filter, setFilter] = useState("");
  // A browser has few connections to one host, and tabs in the background must not use them up.
  const { text, failure, clear } = useLogStream(fn.name, useVisible() && !paused);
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
