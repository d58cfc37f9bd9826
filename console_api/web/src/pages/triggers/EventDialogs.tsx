import { useState } from "preact/hooks";
import { api, type Schemas } from "../../api/client";
import { named } from "../../api/queries";
import { FormDialog } from "../../ui/Dialog";
import { type Option, SelectField, TextField } from "../../ui/Field";
import { toast } from "../../ui/Toasts";
import { type EditorProps, useTriggerName } from "./parts";

export function QueueDialog({ trigger, functionName, onClose }: EditorProps<"mqtriggers">) {
  const { name, problem, field } = useTriggerName("mqtriggers", trigger, `${functionName}-queue`);
  const [fields, setFields] = useState({
    queue: trigger?.queue ?? "",
    sqsEndpoint: trigger?.sqsEndpoint ?? "",
    region: trigger?.region ?? "",
    concurrency: String(trigger?.concurrency ?? 1),
    accessKey: "",
    secretKey: "",
  });
  const bind = (key: keyof typeof fields) => ({
    value: fields[key],
    onValue: (value: string) => setFields({ ...fields, [key]: value }),
  });
  const key = { mono: true, required: !trigger, placeholder: trigger ? "Unchanged" : "" };
  const save = async () => {
    const body = { ...fields, name, functionName, concurrency: Number(fields.concurrency) };
    await (trigger
      ? api.PUT("/console/api/mqtriggers/{name}", { params: named(name), body })
      : api.POST("/console/api/mqtriggers", { body }));
    toast(`Saved ${name}`);
  };

  return (
    <FormDialog
      title={trigger ? `Edit ${name}` : "New SQS trigger"}
      action="Save trigger"
      incomplete={Boolean(problem)}
      onSubmit={save}
      onClose={onClose}
    >
      <TextField label="Queue" mono required hint="Its name or its URL." {...bind("queue")} />
      <div class="columns">
        <TextField label="Endpoint" mono placeholder="Amazon's own" {...bind("sqsEndpoint")} />
        <TextField label="Region" mono placeholder="us-east-1" {...bind("region")} />
        <TextField label="Access key" {...key} {...bind("accessKey")} />
        <TextField label="Secret key" type="password" autocomplete="new-password" {...key} {...bind("secretKey")} />
        <TextField label="Messages at once" type="number" min={1} max={10} required {...bind("concurrency")} />
        {field}
      </div>
      <p class="muted small">The keys are kept in a Secret, and are never shown again.</p>
    </FormDialog>
  );
}

type Watched = NonNullable<Schemas["NewWatchTrigger"]["resourceType"]>;

export const WATCHED: Option<Watched>[] = [
  ["pod", "Pods"],
  ["service", "Services"],
  ["job", "Jobs"],
  ["replicationcontroller", "ReplicationControllers"],
];

export function WatchDialog({ trigger, functionName, onClose }: EditorProps<"kwtriggers">) {
  const { name, problem, field } = useTriggerName("kwtriggers", trigger, `${functionName}-watch`);
  const [resourceType, setResourceType] = useState(trigger?.resourceType ?? "pod");
  const [labelSelector, setLabelSelector] = useState(
    Object.entries(trigger?.labelSelector ?? {})
      .map((label) => label.join("="))
      .join(),
  );
  const save = async () => {
    const body = { name, functionName, resourceType: resourceType as Watched, labelSelector };
    await (trigger
      ? api.PUT("/console/api/kwtriggers/{name}", { params: named(name), body })
      : api.POST("/console/api/kwtriggers", { body }));
    toast(`Saved ${name}`);
  };

  return (
    <FormDialog
      title={trigger ? `Edit ${name}` : "New watch trigger"}
      action="Save trigger"
      incomplete={Boolean(problem)}
      onSubmit={save}
      onClose={onClose}
    >
      <SelectField
        label="Watch"
        hint="In your own namespace."
        options={WATCHED}
        value={resourceType}
        onValue={setResourceType}
      />
      <TextField
        label="Label selector"
        mono
        placeholder="app=web"
        hint="Fission stores it but ignores it, so filter in your function too."
        value={labelSelector}
        onValue={setLabelSelector}
      />
      {field}
    </FormDialog>
  );
}
