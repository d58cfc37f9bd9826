/** A function's Variables tab, which edits its environment variables. */

import { Eye, EyeOff, KeyRound, Plus, Trash2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { api, hasStatus, queryClient } from "../../api/client";
import { type FunctionDetail, functionQuery, ifUnchanged } from "../../api/queries";
import { parseDotenv } from "../../lib/dotenv";
import { useShortcut, useUnloadWarning } from "../../lib/hooks";
import { tenantKey } from "../../state/session";
import { Button, IconButton } from "../../ui/Button";
import { EmptyState, ErrorNotice, Notice } from "../../ui/Feedback";
import { Input, TextArea } from "../../ui/Field";
import { Card } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";
import { ReadOnlyNotice } from "./ReadOnlyNotice";

interface Row {
  id: number;
  name: string;
  value: string;
}

interface Edits {
  rows: Row[];
  /** The variables that the edits started from. */
  base: string;
}

/** Edits outlast a visit to another page. They may be secret, so they stay in memory and out of web storage. */
const keptEdits = new Map<string, Edits | undefined>();

function problemOf({ name, value }: Row, rows: Row[]): string | undefined {
  if (!name) return value ? "Give this value a name." : undefined;
  if (!/^[A-Za-z_]\w*$/.test(name)) return "Use letters, digits and underscores, and do not start with a digit.";
  return rows.filter((row) => row.name === name).length > 1 ? "This name is used twice." : undefined;
}

export function Variables({ fn }: { fn: FunctionDetail }) {
  const key = tenantKey(fn.name);
  const [edits, setEdits] = useState(keptEdits.get(key));
  const deployed = JSON.stringify(fn.env_vars);
  const rows = edits?.rows ?? Object.entries(fn.env_vars).map(([name, value], id) => ({ id, name, value }));
  const nextId = Math.max(-1, ...rows.map(({ id }) => id)) + 1;
  const invalid = rows.some((row) => problemOf(row, rows));
  const edit = (next: Row[]) => setEdits({ rows: next, base: edits?.base ?? deployed });

  const save = useSlowMutation({
    async mutationFn() {
      const env_vars = Object.fromEntries(rows.filter(({ name }) => name).map(({ name, value }) => [name, value]));
      await api.PUT("/console/api/functions/{name}/envvars", { ...ifUnchanged(fn), body: { env_vars } });
      await queryClient.invalidateQueries(functionQuery(fn.name));
      keptEdits.delete(key);
      setEdits(undefined);
      toast("Variables saved");
    },
  });
  const stale = edits !== undefined && edits.base !== deployed && !save.isPending;

  useEffect(() => void keptEdits.set(key, edits), [key, edits]);
  useUnloadWarning(edits !== undefined);
  useShortcut("mod+s", () => edits && !invalid && !stale && !save.isPending && save.mutate());

  const pasteFile = (into: Row, event: ClipboardEvent) => {
    const pasted = new Map(parseDotenv(event.clipboardData?.getData("text") ?? ""));
    if (!pasted.size) return;
    event.preventDefault();
    const kept = rows.filter((row) => !pasted.has(row.name) && (row !== into || row.name || row.value));
    edit([...kept, ...[...pasted].map(([name, value], index) => ({ id: nextId + index, name, value }))]);
  };
  const add = !fn.read_only && (
    <Button icon={Plus} disabled={save.isPending} onClick={() => edit([...rows, { id: nextId, name: "", value: "" }])}>
      Add variable
    </Button>
  );

  return (
    <div class="stack narrow">
      <ReadOnlyNotice fn={fn} />
      {stale && (
        <Notice tone="warn">
          Somebody else changed the variables while you were editing. Saving replaces theirs; discarding shows them.
        </Notice>
      )}
      <Card
        title="Environment variables"
        about="Kept in a Kubernetes Secret. Paste a .env file into a name to add many."
        actions={add}
      >
        {rows.length ? (
          <div class="card-body stack tight">
            {rows.map((row, index) => (
              <Variable
                key={row.id}
                row={row}
                number={index + 1}
                problem={problemOf(row, rows)}
                locked={fn.read_only || save.isPending}
                onRow={(next) => edit(rows.flatMap((each) => (each === row ? (next ?? []) : each)))}
                onPaste={(event) => pasteFile(row, event)}
              />
            ))}
          </div>
        ) : (
          <EmptyState icon={KeyRound} title="No variables">
            Keep keys and settings out of your code. Your handler reads them from its environment.
          </EmptyState>
        )}
        {edits && (
          <div class="card-foot">
            <strong class="grow small text-warn">Unsaved changes</strong>
            <Button disabled={save.isPending} onClick={() => setEdits(undefined)}>
              Discard
            </Button>
            <Button variant="primary" busy={save.isPending} disabled={invalid} onClick={() => save.mutate()}>
              Save variables
            </Button>
          </div>
        )}
      </Card>
      {edits && !(stale && hasStatus(save.error, 412)) && <ErrorNotice error={save.error} />}
    </div>
  );
}

interface VariableProps {
  row: Row;
  number: number;
  problem: string | undefined;
  locked: boolean;
  /** Called with nothing to remove the row. */
  onRow: (row?: Row) => void;
  onPaste: (event: ClipboardEvent) => void;
}

function Variable({ row, number, problem, locked, onRow, onPaste }: VariableProps) {
  const [revealed, setRevealed] = useState(false);
  const id = `variable-${row.id}`;
  useEffect(() => {
    if (!row.name && !row.value) document.getElementById(id)?.focus();
  }, []);

  return (
    <div class={revealed ? "variable revealed" : "variable"}>
      <Input
        id={id}
        mono
        aria-label={`Name ${number}`}
        aria-invalid={Boolean(problem)}
        placeholder="NAME"
        readOnly={locked}
        value={row.name}
        onValue={(name) => onRow({ ...row, name: name.trim() })}
        onPaste={locked ? undefined : onPaste}
      />
      <TextArea
        rows={1}
        aria-label={`Value ${number}`}
        placeholder="value"
        readOnly={locked}
        value={row.value}
        onValue={(value) => onRow({ ...row, value })}
      />
      <div class="row">
        <IconButton
          label={`${revealed ? "Hide" : "Show"} value ${number}`}
          icon={revealed ? EyeOff : Eye}
          onClick={() => setRevealed(!revealed)}
        />
        <IconButton label={`Remove variable ${number}`} icon={Trash2} disabled={locked} onClick={() => onRow()} />
      </div>
      {problem && <p class="text-bad small">{problem}</p>}
    </div>
  );
}
