import { useQuery } from "@tanstack/preact-query";
import { Pencil, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { answer, api, type Schemas } from "../../api/client";
import { named, POLL } from "../../api/queries";
import { freeName, nameProblem } from "../../lib/names";
import { IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Field";
import { Badge } from "../../ui/Surfaces";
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
  return useQuery({
    queryKey: [kind],
    queryFn: () => answer(api.GET(`/console/api/${kind as Kind}`)) as Promise<TriggerOf<K>[]>,
    refetchInterval: POLL,
  });
}

/** A trigger's name, and the field for it. Only a new trigger has the field, and it may be left empty. */
export function useTriggerName(kind: Kind, existing: Trigger | undefined, wish: string) {
  const [typed, setTyped] = useState("");
  const taken = useTriggers(kind).data?.map(({ name }) => name) ?? [];
  const name = existing?.name ?? (typed || freeName(wish, taken));
  const problem = nameProblem(typed, taken);
  const field = !existing && (
    <TextField label="Name" placeholder={name} problem={problem} value={typed} onValue={setTyped} />
  );
  return { name, problem, field };
}

export function Readiness({ trigger: { ready, read_only } }: { trigger: Trigger }) {
  return (
    <>
      {ready !== null && <Badge tone={ready ? "good" : "warn"}>{ready ? "Active" : "Not ready"}</Badge>}
      {read_only && <Badge>Pulumi</Badge>}
    </>
  );
}

export function TriggerActions({
  kind,
  trigger: { name, functionName, read_only },
  onEdit,
}: {
  kind: Kind;
  trigger: Trigger;
  onEdit: () => void;
}) {
  const [confirming, setConfirming] = useState(false);
  const remove = async () => {
    await api.DELETE(`/console/api/${kind}/{name}`, { params: named(name) });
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
