/** The dialog that creates or edits a schedule, with a preview of its next runs. */

import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { useEffect, useState } from "preact/hooks";
import { api, dataOf, queryClient, type Schemas } from "../../api/client";
import { cronInWords } from "../../lib/cron";
import { dateTime } from "../../lib/format";
import { useDebounced } from "../../lib/hooks";
import { now } from "../../state/clock";
import { RadioGroup } from "../../ui/Choices";
import { FormDialog } from "../../ui/Dialog";
import { asOptions, type Option, SelectField, TextField } from "../../ui/Field";
import { bindFields } from "../../ui/form";
import { RelativeTime } from "../../ui/Time";
import { type EditorProps, useTriggerForm } from "./common";

type Method = NonNullable<Schemas["NewTimeTrigger"]["method"]>;

const METHODS: Method[] = ["POST", "GET", "PUT", "DELETE", "HEAD"];
const PRESETS: Option[] = [
  ["* * * * *", "Every minute"],
  ["*/15 * * * *", "15 minutes"],
  ["0 * * * *", "Hourly"],
  ["0 9 * * *", "Daily"],
  ["0 9 * * 1-5", "Weekdays"],
];

/** `functions` is given where the schedule's function is still to be chosen. */
type Props = EditorProps<"timetriggers"> & { functions?: string[] };

export function ScheduleDialog({ trigger, functionName, functions, onClose }: Props) {
  const [fields, setFields] = useState({
    functionName: trigger?.functionName ?? functionName,
    cron: trigger?.cron ?? "*/15 * * * *",
    method: trigger?.method || "POST",
    subpath: trigger?.subpath ?? "",
  });
  const bind = bindFields(fields, setFields);
  const debounced = useDebounced(fields.cron.trim(), 250);
  const preview = useQuery({
    queryKey: ["cron", debounced],
    queryFn: () => dataOf(api.GET("/console/api/cron/preview", { params: { query: { cron: debounced, count: 3 } } })),
    enabled: Boolean(debounced),
    placeholderData: keepPreviousData,
  }).data;

  const values = { ...fields, method: fields.method as Method };
  const { dialog, nameField } = useTriggerForm("timetriggers", trigger, values);

  return (
    <FormDialog {...dialog} onClose={onClose}>
      {functions && <SelectField label="Function" options={asOptions(functions)} {...bind("functionName")} />}
      <TextField
        label="Cron expression"
        mono
        required
        maxLength={256}
        hint="Minute, hour, day, month and weekday; or @every 90s. For a time zone, put CRON_TZ=Europe/Paris first."
        problem={preview?.cause ?? undefined}
        {...bind("cron")}
      />
      <RadioGroup label="Common schedules" look="chips" options={PRESETS} {...bind("cron")} />
      <div class="next-runs small">
        <strong role="status">{preview?.valid ? cronInWords(debounced) || "Next runs" : "No runs yet"}</strong>
        {preview?.next_runs.map((run) => (
          <div key={run} class="row muted">
            <span class="grow">{dateTime(run)}</span>
            <RelativeTime at={run} />
          </div>
        ))}
      </div>
      <div class="columns pair">
        <SelectField label="Method" options={asOptions(METHODS)} {...bind("method")} />
        <TextField label="Path" mono placeholder="/" {...bind("subpath")} />
      </div>
      {nameField}
    </FormDialog>
  );
}

/** The runs that still lie ahead. Asks for more once they have all passed. */
export function useUpcoming({ next_runs }: Schemas["TimeTrigger"]): string[] {
  const upcoming = next_runs.filter((run) => Date.parse(run) > now.value);
  const usedUp = next_runs.length > 0 && upcoming.length === 0;
  useEffect(() => {
    if (usedUp) queryClient.invalidateQueries({ queryKey: ["timetriggers"] });
  }, [usedUp]);
  return upcoming;
}
