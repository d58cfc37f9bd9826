/** A function's Variables tab, which edits its environment variables. */

import { Eye, EyeOff, KeyRound, Plus, Trash2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { api, hasStatus, queryClient } from "../../api/client";
import { changeSince, type FunctionDetail, functionQuery } from "../../api/queries";
import { readDotenv } from "../../lib/dotenv";
import { failureOf } from "../../lib/failure";
import { plural } from "../../lib/format";
import { useLatest, useShortcut } from "../../lib/hooks";
import { unwantedCharacters } from "../../lib/names";
import { changedNames, mergeVariables, type Variables as Values } from "../../lib/variables";
import { canEdit } from "../../state/session";
import {
  hasVariableEdits,
  type VariableRow as Row,
  setVariableEdits,
  variableEditsOf,
} from "../../state/variableEdits";
import { Button, IconButton } from "../../ui/Button";
import { EmptyState, Notice } from "../../ui/Feedback";
import { Input, TextArea } from "../../ui/Field";
import { Card } from "../../ui/Layout";
import { toast } from "../../ui/Toasts";
import { useSlowMutation } from "../../ui/useSlowMutation";
import { DeployFailure } from "./DeployFailure";
import { ReadOnlyNotice } from "./ReadOnlyNotice";

const rowsOf = (values: Values): Row[] => Object.entries(values).map(([name, value], id) => ({ id, name, value }));

const valuesOf = (rows: Row[]): Values =>
  Object.fromEntries(rows.filter(({ name }) => name).map(({ name, value }) => [name, value]));

const versionOf = ({ name, uid, etag, env_vars }: FunctionDetail) => ({ name, uid, etag, env_vars });

function problemOf({ name, value }: Row, rows: Row[]): string | undefined {
  if (!name) return value ? "Give this value a name." : undefined;
  if (!/^[A-Za-z_]\w*$/.test(name))
    return `Use letters, digits and underscores, and do not start with a digit.${unwantedCharacters(name, /\W/gu)}`;
  return rows.filter((row) => row.name === name).length > 1 ? "This name is used twice." : undefined;
}

export function Variables({ fn }: { fn: FunctionDetail }) {
  if (canEdit.value) return <VariableForm key={fn.uid} fn={fn} />;
  return (
    <div class="card narrow">
      <EmptyState icon={KeyRound} title="Viewers cannot see variables">
        They may hold secrets, so only the editors of this workspace read and change them.
      </EmptyState>
    </div>
  );
}

function VariableForm({ fn }: { fn: FunctionDetail }) {
  const edits = variableEditsOf(fn);
  const began = edits?.began ?? versionOf(fn);
  const rows = edits?.rows ?? rowsOf(fn.env_vars);
  const nextId = Math.max(-1, ...rows.map(({ id }) => id)) + 1;
  const invalid = rows.some((row) => problemOf(row, rows));
  const [skipped, setSkipped] = useState<string[]>([]);
  const edit = (next: Row[]) => setVariableEdits(fn, { rows: next, began });

  const save = useSlowMutation({
    async mutationFn() {
      await changeSince(
        began,
        (latest) => changedNames(began.env_vars, latest.env_vars).length > 0 && "Somebody else changed the variables.",
        (options) =>
          api.PUT("/console/api/functions/{name}/envvars", { ...options, body: { env_vars: valuesOf(rows) } }),
      );
      await queryClient.invalidateQueries(functionQuery(fn.name));
      setVariableEdits(fn, undefined);
      setSkipped([]);
      toast("Variables saved");
    },
  });
  const theirs = save.isPending ? [] : changedNames(began.env_vars, fn.env_vars);
  const stale = theirs.length > 0;
  const submit = () => {
    if (save.isPending) toast("The variables are being saved", "info");
    else if (!edits) toast("Nothing has changed since the variables were saved", "info");
    else if (invalid) toast("Correct the marked variables first", "warn");
    else if (stale) toast("Somebody else changed the variables. Merge or discard yours first.", "warn");
    else save.mutate();
  };
  useShortcut("mod+s", submit);

  const isSaving = useLatest(save.isPending);
  useEffect(
    () => () => {
      if (hasVariableEdits(fn) && !isSaving.current)
        toast(`${fn.name} has unsaved variables. They are kept until this tab is closed or reloaded.`, "warn");
    },
    [],
  );

  const discard = () => {
    setVariableEdits(fn, undefined);
    setSkipped([]);
    save.reset();
  };
  const merge = () => {
    const merged = mergeVariables(began.env_vars, valuesOf(rows), fn.env_vars);
    setVariableEdits(fn, { rows: rowsOf(merged), began: versionOf(fn) });
    save.reset();
  };
  const pasteFile = (into: Row, event: ClipboardEvent) => {
    const text = event.clipboardData?.getData("text") ?? "";
    // A name alone is pasted as into any other field.
    if (!/[=\n]|: /.test(text.trim())) return;
    event.preventDefault();
    const file = readDotenv(text);
    const pasted = new Map(file.variables);
    setSkipped(file.skipped);
    if (!pasted.size) return;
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
        <Notice
          tone="warn"
          actions={
            <Button small disabled={invalid} onClick={merge}>
              Merge
            </Button>
          }
        >
          Somebody else changed the variables while you were editing: {theirs.join(", ")}. Merge puts your changes on
          top of theirs, for you to check and save. Discard keeps only theirs.
        </Notice>
      )}
      {skipped.length > 0 && (
        <Notice tone="warn">
          {plural(skipped.length, "line")} of the pasted text gave no variable.
          <pre tabIndex={0}>{skipped.join("\n")}</pre>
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
            <Button disabled={save.isPending} onClick={discard}>
              Discard
            </Button>
            <Button variant="primary" busy={save.isPending} disabled={invalid || stale} onClick={submit}>
              Save variables
            </Button>
          </div>
        )}
      </Card>
      {edits && !(stale && hasStatus(save.error, 412)) && <DeployFailure failure={failureOf(save.error)} />}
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
