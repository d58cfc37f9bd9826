/** The panel that sends a test request to a function and shows the response. */

import { useMutation } from "@tanstack/preact-query";
import { Bookmark, Eye, Send, Terminal, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { ApiError, api, changesNothing, dataOf } from "../../api/client";
import type { FunctionDetail } from "../../api/queries";
import { MOD, useShortcut } from "../../lib/hooks";
import {
  addressOf,
  asCurl,
  asHeaderBytes,
  hasBody,
  METHODS,
  prepare,
  refusalOf,
  type TestRequest,
  typedWholeRoute,
} from "../../lib/request";
import { givenValue, valueProblem, variablesOf } from "../../lib/route";
import { canEdit } from "../../state/session";
import { Button, IconButton } from "../../ui/Button";
import { copy } from "../../ui/Copy";
import { FormDialog } from "../../ui/Dialog";
import { EmptyState, ErrorNotice } from "../../ui/Feedback";
import { asOptions, Input, Select, TextAreaField, TextField } from "../../ui/Field";
import { handleSubmit } from "../../ui/form";
import { toast } from "../../ui/Toasts";
import { useCurrentRequest, useSavedRequests } from "./savedRequests";
import { TestReply } from "./TestReply";

const PARTS = ["method", "path", "headers", "body"] as const;

interface Props {
  fn: FunctionDetail;
  visible: boolean;
  unsaved: boolean;
  /** Called after each test, with the function's answer if it failed and with undefined if it did not. */
  onFailure: (failure: string | undefined) => void;
}

function invoke(fn: FunctionDetail, request: TestRequest, byName: boolean) {
  const { method, query, headers, body } = prepare(request);
  const { route, subpath } = addressOf(fn, request);
  return dataOf(
    api.POST("/console/api/functions/{name}/invoke", {
      params: {
        path: { name: fn.name },
        query: {
          method: method as (typeof METHODS)[number],
          route: byName ? "" : route,
          path: subpath + (query && `?${query}`),
        },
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

export function TestPanel(props: Props) {
  if (canEdit.value) return <Tester key={props.fn.uid} {...props} />;
  return (
    <EmptyState icon={Eye} title="Viewers cannot send tests">
      A test runs the function, so it takes an editor of this workspace.
    </EmptyState>
  );
}

function Tester({ fn, visible, unsaved, onFailure }: Props) {
  const [request, setRequest] = useCurrentRequest(fn, fn.methods[0] ?? "GET");
  const bind = (part: (typeof PARTS)[number]) => ({
    value: request[part],
    onValue: (value: string) => setRequest({ ...request, [part]: value }),
  });
  const refusal = fn.route && refusalOf(fn, request);
  const call = useMutation({
    meta: changesNothing,
    mutationFn: async (byName: boolean) => invoke(fn, request, byName),
    onSuccess: ({ status, body }) =>
      onFailure(status >= 500 ? `It answered ${status}: ${body.slice(0, 4000)}` : undefined),
  });
  const send = () => visible && !call.isPending && call.mutate(false);
  const isShadowed = call.error instanceof ApiError && call.error.code === "route_taken";
  useShortcut("mod+enter", send);

  return (
    <>
      <form class="request" aria-label="Request" onSubmit={handleSubmit(send)}>
        <div class="row">
          <Select aria-label="Method" options={asOptions(METHODS)} {...bind("method")} />
          <Input mono aria-label="Path and query" placeholder="?name=Ada" {...bind("path")} />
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
        {fn.route && (
          <p class="muted small route-line">
            Goes to <code>{fn.route}</code>
            {fn.match_prefix && ", and the path follows that"}.
            {refusal && <span class="text-warn"> {refusal}, so this test calls the function by name.</span>}
          </p>
        )}
        <RouteVariables fn={fn} request={request} onRequest={setRequest} />
        <TextAreaField label="Headers" rows={2} placeholder="Name: value" {...bind("headers")} />
        {hasBody(request.method) && (
          <TextAreaField label="Body" rows={3} placeholder='{"name": "Ada"}' {...bind("body")} />
        )}
        <RequestTools fn={fn} request={request} onRequest={setRequest} />
        {unsaved && <p class="muted small">Tests call the deployed code, without your unsaved changes.</p>}
      </form>
      <section class="response" aria-label="Response" aria-busy={call.isPending}>
        {call.data ? (
          <TestReply reply={call.data} />
        ) : call.error ? (
          <ErrorNotice
            error={call.error}
            actions={
              isShadowed && (
                <Button small onClick={() => call.mutate(true)}>
                  Call it by name
                </Button>
              )
            }
          />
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

/** A field for each of the route's variables, unless the typed path already fills them. */
function RouteVariables({ fn, request, onRequest }: ToolsProps) {
  const variables = variablesOf(fn.route ?? "");
  const values = request.variables ?? {};
  if (!variables.length || typedWholeRoute(fn, request)) return null;
  return (
    <div class="route-variables">
      {variables.map((variable) => {
        const value = givenValue(values, variable.name);
        return (
          <TextField
            key={variable.name}
            label={variable.name}
            mono
            placeholder={variable.pattern ?? "value"}
            problem={value && valueProblem(variable, value)}
            value={value}
            onValue={(next) => onRequest({ ...request, variables: { ...values, [variable.name]: next } })}
          />
        );
      })}
    </div>
  );
}

function RequestTools({ fn, request, onRequest }: ToolsProps) {
  const [saved, put] = useSavedRequests(fn);
  const [newName, setNewName] = useState<string>();
  const textOf = (each: TestRequest) =>
    JSON.stringify([
      PARTS.map((part) => each[part]),
      variablesOf(fn.route ?? "").map(({ name }) => givenValue(each.variables ?? {}, name)),
    ]);
  const current = saved.findLast((each) => textOf(each) === textOf(request));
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
