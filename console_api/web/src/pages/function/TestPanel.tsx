/** The panel that sends a test request to a function and shows the response. */

import { useMutation } from "@tanstack/preact-query";
import { Bookmark, Download, Send, Snowflake, Terminal, Trash2 } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { api, changesNothing, dataOf, type Schemas } from "../../api/client";
import type { FunctionDetail } from "../../api/queries";
import { saveFile } from "../../lib/download";
import { bytes, latency } from "../../lib/format";
import { MOD, useShortcut } from "../../lib/hooks";
import { asCurl, asHeaderBytes, hasBody, METHODS, prepare, type TestRequest } from "../../lib/request";
import { isJson, prettyJson } from "../../lib/text";
import { Badge, StatusBadge } from "../../ui/Badges";
import { Button, IconButton } from "../../ui/Button";
import { CopyButton, copy } from "../../ui/Copy";
import { FormDialog } from "../../ui/Dialog";
import { EmptyState, ErrorNotice } from "../../ui/Feedback";
import { asOptions, Input, Select, TextAreaField, TextField } from "../../ui/Field";
import { bindFields, handleSubmit } from "../../ui/form";
import { toast } from "../../ui/Toasts";
import { useCurrentRequest, useSavedRequests } from "./savedRequests";

const SHOWN_CHARACTERS = 200_000;
const COLOURED_CHARACTERS = 20_000;

interface Props {
  fn: FunctionDetail;
  visible: boolean;
  unsaved: boolean;
  /** Called after each test, with the function's answer if it failed and with undefined if it did not. */
  onFailure: (failure: string | undefined) => void;
}

function invoke(name: string, request: TestRequest) {
  const { method, subpath, query, headers, body } = prepare(request);
  return dataOf(
    api.POST("/console/api/functions/{name}/invoke", {
      params: {
        path: { name },
        query: { method: method as (typeof METHODS)[number], path: subpath + (query && `?${query}`) },
      },
      headers: {
        "Content-Type": null,
        ...Object.fromEntries(
          Object.entries(headers).map(([header, value]) => [`X-Invoke-Header-${header}`, asHeaderBytes(value)]),
        ),
      },
      body,
      bodySerializer: () => new Blob([body]),
    }),
  );
}

export function TestPanel({ fn, visible, unsaved, onFailure }: Props) {
  const [request, setRequest] = useCurrentRequest(fn.name, fn.methods[0] ?? "GET");
  const bind = bindFields(request, setRequest);
  const call = useMutation({
    meta: changesNothing,
    mutationFn: async () => invoke(fn.name, request),
    onSuccess: ({ status, body }) =>
      onFailure(status >= 500 ? `It answered ${status}: ${body.slice(0, 4000)}` : undefined),
  });
  const send = () => visible && !call.isPending && call.mutate();
  useShortcut("mod+enter", send);

  return (
    <>
      <form class="request" aria-label="Request" onSubmit={handleSubmit(send)}>
        <div class="row">
          <Select aria-label="Method" options={asOptions(METHODS)} {...bind("method")} />
          <Input mono aria-label="Path and query" placeholder="/path?name=Ada" {...bind("path")} />
          <Button
            type="submit"
            variant={unsaved ? undefined : "primary"}
            icon={Send}
            busy={call.isPending}
            title={`${MOD} Enter`}
          >
            Send
          </Button>
        </div>
        <TextAreaField label="Headers" rows={2} placeholder="Name: value" {...bind("headers")} />
        {hasBody(request.method) && (
          <TextAreaField label="Body" rows={3} placeholder='{"name": "Ada"}' {...bind("body")} />
        )}
        <RequestTools fn={fn} request={request} onRequest={setRequest} />
        {unsaved && <p class="muted small">Tests call the deployed code, without your unsaved changes.</p>}
      </form>
      <section class="response" aria-label="Response" aria-busy={call.isPending}>
        {call.data ? (
          <Reply reply={call.data} />
        ) : call.error ? (
          <ErrorNotice error={call.error} />
        ) : (
          <EmptyState icon={Send} title={call.isPending ? "Waiting for the reply…" : "Send a request"}>
            {call.isPending ? "A function's first call also starts it." : "Its status, timing and body appear here."}
          </EmptyState>
        )}
      </section>
    </>
  );
}

type ToolsProps = { fn: FunctionDetail; request: TestRequest; onRequest: (request: TestRequest) => void };

function RequestTools({ fn, request, onRequest }: ToolsProps) {
  const [saved, put] = useSavedRequests(fn.name);
  const [newName, setNewName] = useState<string>();
  const parts = ["method", "path", "headers", "body"] as const;
  const current = saved.findLast((each) => parts.every((part) => each[part] === request[part]));
  const copyCurl = () => {
    try {
      copy(asCurl(fn, request, location.origin));
    } catch (error) {
      toast((error as Error).message, "bad");
    }
  };

  return (
    <div class="row wrap request-tools">
      {saved.length > 0 && (
        <Select
          aria-label="Saved requests"
          options={[["", "Saved requests"], ...asOptions(saved.map(({ name }) => name))]}
          value={current?.name ?? ""}
          onValue={(name) => onRequest(saved.find((each) => each.name === name) ?? request)}
        />
      )}
      {current ? (
        <IconButton label={`Remove ${current.name}`} icon={Trash2} onClick={() => put(current.name)} />
      ) : (
        <Button
          small
          variant="quiet"
          icon={Bookmark}
          onClick={() => setNewName(`${request.method} ${request.path || "/"}`)}
        >
          Save
        </Button>
      )}
      <span class="grow" />
      <Button small variant="quiet" icon={Terminal} onClick={copyCurl}>
        Copy as curl
      </Button>
      {newName !== undefined && (
        <FormDialog
          title="Save this request"
          action="Save"
          incomplete={!newName.trim()}
          onSubmit={async () => put(newName.trim(), request)}
          onClose={() => setNewName(undefined)}
        >
          <TextField
            label="Name"
            hint="It is kept in this browser, headers included."
            maxLength={80}
            value={newName}
            onValue={setNewName}
          />
        </FormDialog>
      )}
    </div>
  );
}

function Reply({ reply }: { reply: Schemas["Invocation"] }) {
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
