/** The query, form logic, badges and buttons that schedules, queue triggers and watch triggers share. */

import { useMutation } from "@tanstack/preact-query";
import { Pause, Pencil, Play, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, queryClient, type Schemas } from "../../api/client";
import { byName, POLL_MS, usePolled } from "../../api/queries";
import { freeName, nameProblem } from "../../lib/names";
import { canEdit } from "../../state/session";
import { Badge, type Tone } from "../../ui/Badges";
import { IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Field";
import { toast } from "../../ui/Toasts";
import { useStartingVersion } from "./useStartingVersion";

const STARTING_POLL_MS = 3000;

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
  return usePolled([kind], () => api.GET(`/console/api/${kind as Kind}`) as Promise<{ data?: TriggerOf<K>[] }>, {
    refetchInterval: ({ state }) =>
      state.data?.some((each) => each.state === "starting") ? STARTING_POLL_MS : POLL_MS,
  });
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
 * Returns the props for its FormDialog, the field for its name, and the notice of a conflict. Only a new trigger has
 * that field, and it may be left empty.
 */
export function useTriggerForm<K extends Kind>(kind: K, trigger: Trigger | undefined, values: Values<K>) {
  const { title, action, suffix } = DIALOG_TEXTS[kind];
  const [typed, setTyped] = useState("");
  const all: Trigger[] = useTriggers(kind).data ?? [];
  const taken = all.map(({ name }) => name);
  const latest = all.find(({ name }) => name === trigger?.name) ?? trigger;
  const { send, conflict } = useStartingVersion(latest?.etag, latest && summaryOf(latest), "Save mine instead");
  const name = trigger?.name ?? (typed || freeName(`${values.functionName}-${suffix}`, taken));
  const problem = nameProblem(typed, taken);
  const save = async () => {
    const body = { ...values, name } as NewTriggers[K];
    await (trigger
      ? send((headers) => api.PUT(`/console/api/${kind as Kind}/{name}`, { ...byName(name), headers, body }))
      : api.POST(`/console/api/${kind as Kind}`, { body }));
    toast(`Saved ${name}`);
  };
  return {
    dialog: { title: trigger ? `Edit ${name}` : title, action, incomplete: Boolean(problem), onSubmit: save },
    nameField: !trigger && (
      <TextField label="Name" placeholder={name} problem={problem} value={typed} onValue={setTyped} />
    ),
    conflict,
  };
}

function summaryOf(trigger: Trigger): string {
  const calls = `calling ${trigger.functionName}`;
  if ("cron" in trigger) {
    return `${trigger.cron}, ${calls} with ${trigger.method} ${trigger.subpath}${trigger.paused ? ", paused" : ""}`;
  }
  if ("queue" in trigger) {
    return `${trigger.queue} at ${trigger.sqsEndpoint || "Amazon SQS"}, ${trigger.concurrency} at a time, ${calls}`;
  }
  const labels = Object.entries(trigger.labelSelector).map((label) => ` ${label.join("=")}`);
  return `watching ${trigger.resourceType}s${labels.join()}, ${calls}`;
}

const STATES: Record<NonNullable<Trigger["state"]>, [Tone, string]> = {
  active: ["good", "Active"],
  starting: ["info", "Starting"],
  failing: ["bad", "Failing"],
  paused: ["warn", "Paused"],
};

export function TriggerHeading({ trigger: { name, state, read_only } }: { trigger: Trigger }) {
  return (
    <div class="row wrap">
      <span class="name">{name}</span>
      {state && <Badge tone={STATES[state][0]}>{STATES[state][1]}</Badge>}
      {read_only && <Badge>Pulumi</Badge>}
    </div>
  );
}

export function FailureCause({ trigger: { state, message } }: { trigger: Trigger }) {
  return state === "failing" && message ? <p class="text-bad small">{message}</p> : null;
}

export function ViewerNotice() {
  return canEdit.value ? null : <p class="muted small">You are a viewer here, so you cannot change triggers.</p>;
}

type ActionsProps = { kind: Kind; trigger: Trigger; onEdit: () => void };

export function TriggerActions({ kind, trigger, onEdit }: ActionsProps) {
  const { name, read_only } = trigger;
  const [confirming, setConfirming] = useState(false);
  if (!canEdit.value) return null;
  return (
    <div class="row end actions">
      {"paused" in trigger && <PauseButton trigger={trigger} />}
      <IconButton label={`Edit ${name}`} icon={Pencil} disabled={read_only} onClick={onEdit} />
      <IconButton label={`Delete ${name}`} icon={Trash2} disabled={read_only} onClick={() => setConfirming(true)} />
      {confirming && <DeleteDialog kind={kind} trigger={trigger} onClose={() => setConfirming(false)} />}
    </div>
  );
}

function PauseButton({ trigger: { name, paused, etag, read_only } }: { trigger: TriggerOf<"timetriggers"> }) {
  const toggle = useMutation({
    mutationFn: async (body: { paused: boolean }) => {
      await api.PUT("/console/api/timetriggers/{name}", { ...byName(name), headers: { "If-Match": etag }, body });
      toast(`${body.paused ? "Paused" : "Resumed"} ${name}`);
      // It stays busy until the list has the new version, which the next press must name.
      await queryClient.invalidateQueries({ queryKey: ["timetriggers"] });
    },
    onError: (error) => toast(error.message, "bad"),
  });
  return (
    <IconButton
      label={`${paused ? "Resume" : "Pause"} ${name}`}
      icon={paused ? Play : Pause}
      disabled={read_only}
      busy={toggle.isPending}
      onClick={() => toggle.mutate({ paused: !paused })}
    />
  );
}

function DeleteDialog({ kind, trigger, onClose }: { kind: Kind; trigger: Trigger; onClose: () => void }) {
  const { name, functionName, etag } = trigger;
  const { send, conflict } = useStartingVersion(etag, summaryOf(trigger), "Delete it anyway");
  const remove = async () => {
    await send((headers) => api.DELETE(`/console/api/${kind}/{name}`, { ...byName(name), headers }));
    toast(`Deleted ${name}`);
  };
  return (
    <FormDialog title={`Delete ${name}?`} action="Delete" danger onSubmit={remove} onClose={onClose}>
      <p>It stops calling {functionName}. The function itself stays.</p>
      {conflict}
    </FormDialog>
  );
}
