/** Shows a function's reply to a test request. */

import { Download, Snowflake } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { saveFile } from "../../lib/download";
import { bytes, latency } from "../../lib/format";
import { isJson, prettyJson } from "../../lib/text";
import { Badge, StatusBadge } from "../../ui/Badges";
import { Button, IconButton } from "../../ui/Button";
import { CopyButton } from "../../ui/Copy";

const SHOWN_CHARACTERS = 200_000;
const COLOURED_CHARACTERS = 20_000;

export function TestReply({ reply }: { reply: Schemas["Invocation"] }) {
  const [onHeaders, setOnHeaders] = useState(false);
  const { body, body_base64: binary } = reply;
  const content = useMemo(
    () => new Blob([binary ? Uint8Array.from(atob(binary), (byte) => byte.charCodeAt(0)) : body]),
    [body, binary],
  );
  const cut = reply.truncated || body.length > SHOWN_CHARACTERS;
  const headers = Object.entries(reply.headers).map(([name, value]) => `${name}: ${value}`);
  const text = onHeaders ? headers.join("\n") : binary ? "" : prettyJson(body.slice(0, SHOWN_CHARACTERS));

  return (
    <>
      <div class="row wrap small">
        <span class="row grow" role="status">
          <StatusBadge status={reply.status} />
          <span class="muted nowrap" title={`The reply began after ${latency(reply.latency_ms)}`}>
            {latency(reply.duration_ms)} · {bytes(content.size)}
          </span>
          {reply.cold_start !== null && (
            <Badge tone={reply.cold_start ? "info" : "neutral"}>
              {reply.cold_start && <Snowflake />}
              {reply.cold_start ? "Cold start" : "Warm"}
            </Badge>
          )}
        </span>
        <Button small variant="quiet" aria-pressed={onHeaders} onClick={() => setOnHeaders(!onHeaders)}>
          Headers
        </Button>
        {binary || cut ? (
          <IconButton label="Download the body" icon={Download} onClick={() => saveFile(content, "response.bin")} />
        ) : (
          <CopyButton text={body} what="the body" />
        )}
      </div>
      <pre class="output" tabIndex={0}>
        {(text && highlightJson(text)) || (
          <span class="muted">{binary ? "The body is not text. Download it to see it." : "The body is empty."}</span>
        )}
        {cut && !onHeaders && <span class="muted">{"\n"}… Only the beginning is shown.</span>}
      </pre>
    </>
  );
}

/** JSON with its keys and values coloured. Other text, and very long JSON, is left as it is. */
function highlightJson(text: string) {
  if (text.length > COLOURED_CHARACTERS || !isJson(text)) return text;
  const pieces = text.split(/("(?:[^"\\]|\\.)*"|[\w.+-]+)/);
  return pieces.map((piece, index) => {
    if (index % 2 === 0) return piece;
    const kind = pieces[index + 1]?.startsWith(":") ? "key" : piece.startsWith('"') ? "string" : "literal";
    return (
      <span key={index} class={`json-${kind}`}>
        {piece}
      </span>
    );
  });
}
