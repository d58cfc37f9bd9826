/** The card that shows a function's URLs and edits its route. */

import { Pencil } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import { api, dataOf } from "../../api/client";
import { byName, type FunctionDetail } from "../../api/queries";
import { METHODS } from "../../lib/request";
import { canEdit } from "../../state/session";
import { Badge } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { CheckboxGroup } from "../../ui/Choices";
import { Copyable } from "../../ui/Copy";
import { FormDialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Feedback";
import { TextField } from "../../ui/Field";
import { Card } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { useStartingVersion } from "./useStartingVersion";

export function HttpTrigger({ fn }: { fn: FunctionDetail }) {
  const [editing, setEditing] = useState(false);
  const [warnings, setWarnings] = useState<string[]>([]);
  const edit = canEdit.value && !fn.read_only && (
    <Button small icon={Pencil} onClick={() => setEditing(true)}>
      {fn.url ? "Edit route" : "Add route"}
    </Button>
  );
  const urls = { "Public URL": fn.url, "Short URL": fn.short_url };

  return (
    <Card title="HTTP" about="Anyone who has a public URL can call the function." actions={edit}>
      <div class="card-body stack">
        {warnings.map((warning) => (
          <Notice key={warning} tone="warn">
            {warning}
          </Notice>
        ))}
        {fn.url && (
          <div class="row wrap">
            {fn.methods.map((method) => (
              <Badge key={method} tone="info">
                {method}
              </Badge>
            ))}
          </div>
        )}
        {Object.entries(urls).map(
          ([label, url]) =>
            url && (
              <div key={label} class="stack tight">
                <strong class="small">{label}</strong>
                <Copyable text={url} what={label} />
              </div>
            ),
        )}
        <div class="stack tight">
          <p class="small">
            <strong>Private URL</strong>{" "}
            <span class="muted">
              for any method and path, with{" "}
              {canEdit.value ? (
                <>
                  your <Link href="/console/workspace">gateway token</Link>
                </>
              ) : (
                "the gateway token"
              )}
            </span>
          </p>
          <Copyable text={`${location.origin}/fission-function/${fn.namespace}/${fn.name}`} what="Private URL" />
        </div>
      </div>
      {editing && <RouteDialog fn={fn} onSaved={setWarnings} onClose={() => setEditing(false)} />}
    </Card>
  );
}

type DialogProps = { fn: FunctionDetail; onSaved: (warnings: string[]) => void; onClose: () => void };

function RouteDialog({ fn, onSaved, onClose }: DialogProps) {
  const [route, setRoute] = useState(fn.route ?? `/${fn.name}`);
  const [methods, setMethods] = useState(fn.methods.length ? fn.methods : ["GET", "POST"]);
  const theirs = fn.route ? `${fn.methods.join(", ")} ${fn.route}` : "without a route";
  const { send, conflict } = useStartingVersion(fn.etag, theirs, "Save mine instead");
  const save = async () => {
    const request = { ...byName(fn.name), body: { route, methods } };
    const { warnings = [] } = await send((headers) =>
      dataOf(api.PUT("/console/api/functions/{name}/route", { ...request, headers })),
    );
    onSaved(warnings);
    toast(warnings.length ? "Route saved, with a warning" : "Route saved", warnings.length ? "warn" : "good");
  };
  return (
    <FormDialog title={`Route of ${fn.name}`} action="Save route" onSubmit={save} onClose={onClose}>
      <TextField
        label="Route"
        mono
        required
        hint="The old URLs stop answering when it changes."
        value={route}
        onValue={setRoute}
      />
      <CheckboxGroup label="Methods" options={METHODS} values={methods} onValues={setMethods} />
      {conflict}
    </FormDialog>
  );
}
