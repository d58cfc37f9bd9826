/** Shows why a deploy failed: the cause, and the whole traceback or build log, linked to files and lines. */

import { CircleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Failure, failureText, type Location, linkLog } from "../../lib/failure";
import { CopyButton } from "../../ui/Copy";

interface Props {
  failure: Failure | undefined;
  /** Without it, places are not links. */
  onOpen?: (location: Location) => void;
  actions?: ComponentChildren;
  /** The function's live revision, where it may have changed since the failure. */
  live?: number | null;
}

export function DeployFailure({ failure, onOpen, actions, live }: Props) {
  const output = useRef<HTMLPreElement>(null);
  // Python prints the cause last, and Node.js first.
  useLayoutEffect(() => {
    const log = output.current;
    const place = log?.querySelector<HTMLElement>(".innermost");
    log?.scrollTo(0, place ? place.offsetTop - log.clientHeight / 3 : log.scrollHeight);
  }, [failure?.log]);
  if (!failure) return null;

  const { summary, log, locations, serving_revision: serving } = failure;
  const [innermost] = locations;
  const link = (location: Location, text: string) => {
    const look = location === innermost ? "place innermost" : "place";
    if (!onOpen) return <span class={look}>{text}</span>;
    return (
      <button type="button" class={look} onClick={() => onOpen({ ...location })}>
        {text}
      </button>
    );
  };

  return (
    <div class="deploy-failure" role="alert">
      <div class="failure-head">
        <CircleAlert />
        <div class="grow">
          <strong>{summary}</strong>
          <p class="small">
            {innermost && <>At {link(innermost, `${innermost.path}:${innermost.line}`)}. </>}
            {serving != null &&
              (live == null || live === serving
                ? `Revision ${serving}, the last good one, is still serving.`
                : `Revision ${live} has gone live since.`)}
          </p>
        </div>
        <div class="row">
          {log && <CopyButton text={failureText(failure)} what="the failure" />}
          {actions}
        </div>
      </div>
      {log && (
        <pre ref={output} tabIndex={0}>
          {linkLog(log, locations).map(({ text, location }) => (location ? link(location, text) : text))}
        </pre>
      )}
    </div>
  );
}
