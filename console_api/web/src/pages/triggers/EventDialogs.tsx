/** The dialogs that create or edit an SQS trigger and a Kubernetes watch trigger. */

import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { FormDialog } from "../../ui/Dialog";
import { type Option, SelectField, TextField } from "../../ui/Field";
import { bindFields } from "../../ui/form";
import { type EditorProps, useTriggerForm } from "./common";

export function QueueDialog({ trigger, functionName, onClose }: EditorProps<"mqtriggers">) {
  const [fields, setFields] = useState({
    queue: trigger?.queue ?? "",
    sqsEndpoint: trigger?.sqsEndpoint ?? "",
    region: trigger?.region ?? "",
    concurrency: String(trigger?.concurrency ?? 1),
    accessKey: "",
    secretKey: "",
  });
  const bind = bindFields(fields, setFields);
  const key = { mono: true, required: !trigger, placeholder: trigger ? "Unchanged" : "" };
  const values = { ...fields, functionName, concurrency: Number(fields.concurrency) };
  const { dialog, nameField, conflict } = useTriggerForm("mqtriggers", trigger, values);

  return (
    <FormDialog {...dialog} onClose={onClose}>
      <TextField label="Queue" mono required hint="Its name or its URL." {...bind("queue")} />
      <div class="columns">
        <TextField label="Endpoint" mono placeholder="Amazon's own" {...bind("sqsEndpoint")} />
        <TextField label="Region" mono placeholder="us-east-1" {...bind("region")} />
        <TextField label="Access key" {...key} {...bind("accessKey")} />
        <TextField label="Secret key" type="password" autocomplete="new-password" {...key} {...bind("secretKey")} />
        <TextField label="Messages at once" type="number" min={1} max={10} required {...bind("concurrency")} />
        {nameField}
      </div>
      <p class="muted small">The keys are kept in a Secret, and are never shown again.</p>
      {conflict}
    </FormDialog>
  );
}

type WatchedType = NonNullable<Schemas["NewWatchTrigger"]["resourceType"]>;

export const WATCHED_TYPES: Option<WatchedType>[] = [
  ["pod", "Pods"],
  ["service", "Services"],
  ["job", "Jobs"],
  ["replicationcontroller", "ReplicationControllers"],
];

export function WatchDialog({ trigger, functionName, onClose }: EditorProps<"kwtriggers">) {
  const labels = Object.entries(trigger?.labelSelector ?? {}).map((label) => label.join("="));
  const [fields, setFields] = useState({ resourceType: trigger?.resourceType ?? "pod", labelSelector: labels.join() });
  const bind = bindFields(fields, setFields);
  const values = { ...fields, functionName, resourceType: fields.resourceType as WatchedType };
  const { dialog, nameField, conflict } = useTriggerForm("kwtriggers", trigger, values);

  return (
    <FormDialog {...dialog} onClose={onClose}>
      <SelectField label="Watch" hint="In your own namespace." options={WATCHED_TYPES} {...bind("resourceType")} />
      <TextField
        label="Label selector"
        mono
        placeholder="app=web"
        hint="Fission stores it but ignores it, so filter in your function too."
        {...bind("labelSelector")}
      />
      {nameField}
      {conflict}
    </FormDialog>
  );
}
