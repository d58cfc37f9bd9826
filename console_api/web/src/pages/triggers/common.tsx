/** The query, form logic, badges and buttons that schedules, queue triggers and watch triggers share. */

import { Pencil, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../../api/client";
import { byName, usePolled } from "../../api/queries";
import { freeName, nameProblem } from "../../lib/names";
import { Badge } from "../../ui/Badges";
import { IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Field";
import { toast } from "../../ui/Toasts";

interface Kinds {
  timetriggers: Schemas["TimeTrigger"];
  mqtriggers: Schemas["QueueTrigger"];
  kwtriggers: Schemas["WatchTrigger"];
}

export type Kind = keyof Kinds;
export type TriggerOf<K extends Kind> = Kinds[K];
type Trigger = Kinds[Kind];

/** What every trigger's dialog is given. Without a `trigger` it makes one. */
export interface EditorProps<K extends Kind> {
  trigger: TriggerOf<K> | undefined;
  functionName: string;
  onClose: () => void;
}

export function useTriggers<K extends Kind>(kind: K) {
  return usePolled([kind], () => api.GET(`/console/api/${kind as Kind}`) as Promise<{ data?: TriggerOf<K>[] }>);
}

interface NewTriggers {
  timetriggers: Schemas["NewTimeTrigger"];
  mqtriggers: Schemas["NewQueueTrigger"];
  kwtriggers: Schemas["NewWatchTrigger"];
}

const DIALOG_TEXTS = {
  timetriggers: { title: "New schedule", action: "Save schedule", suffix: "schedule" },
  mqtriggers: { title: "New SQS trigger", action: "Save trigger", suffix: "queue" },
  kwtriggers: { title: "New watch trigger", action: "Save trigger", suffix: "watch" },
};

type Values<K extends Kind> = Omit<NewTriggers[K], "name"> & { functionName: string };

/**
 * Names a trigger, and creates or updates it from `values`.
 *
 * Returns the props for its FormDialog, and the field for its name. Only a new trigger has that field, and it may be
 * left empty.
 */
export function useTriggerForm<K extends Kind>(kind: K, trigger: Trigger | undefined, values: Values<K>) {
  const { title, action, suffix } = DIALOG_TEXTS[kind];
  const [typed, setTyped] = useState("");
  const taken = useTriggers(kind).data?.map(({ name }) => name) ?? [];
  const name = trigger?.name ?? (typed || freeName(`${values.functionName}-${suffix}`, taken));
  const problem = nameProblem(typed, taken);
  const save = async () => {
    const body = { ...values, name } as NewTriggers[K];
    await (trigger
      ? api.PUT(`/console/api/${kind as Kind}/{name}`, { ...byName(name), body })
      : api.POST(`/console/api/${kind as Kind}`, { body }));
    toast(`Saved ${name}`);
  };
  return {
    dialog: { title: trigger ? `Edit ${name}` : title, action, incomplete: Boolean(problem), onSubmit: save },
    nameField: !trigger && (
      <TextField label="Name" placeholder={name} problem={problem} value={typed} onValue={setTyped} />
    ),
  };
}

export function TriggerHeading({ trigger: { name, ready, read_only } }: { trigger: Trigger }) {
  return (
    <div class="row wrap">
      <span class="name">{name}</span>
      {ready !== null && <Badge tone={ready ? "good" : "warn"}>{ready ? "Active" : "Not ready"}</Badge>}
      {read_only && <Badge>Pulumi</Badge>}
    </div>
  );
}

type ActionsProps = { kind: Kind; trigger: Trigger; onEdit: () => void };

export function TriggerActions({ kind, trigger: { name, functionName, read_only }, onEdit }: ActionsProps) {
  const [confirming, setConfirming] = useState(false);
  const remove = async () => {
    await api.DELETE(`/console/api/${kind}/{name}`, byName(name));
    toast(`Deleted ${name}`);
  };
  return (
    <div class="row end actions">
      <IconButton label={`Edit ${name}`} icon={Pencil} disabled={read_only} onClick={onEdit} />
      <IconButton label={`Delete ${name}`} icon={Trash2} disabled={read_only} onClick={() => setConfirming(true)} />
      {confirming && (
        <FormDialog
          title={`Delete ${name}?`}
          action="Delete"
          danger
          onSubmit={remove}
          onClose={() => setConfirming(false)}
        >
          <p>It stops calling {functionName}. The function itself stays.</p>
        </FormDialog>
      )}
    </div>
  );
}
