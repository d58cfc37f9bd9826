/** The dialog that creates or edits a schedule, with a preview of its next runs. */

import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { useEffect, useState } from "preact/hooks";
import { api, dataOf, queryClient, type Schemas } from "../../api/client";
import { cronInWords } from "../../lib/cron";
import { dateTime } from "../../lib/format";
import { useDebounced } from "../../lib/hooks";
import { now } from "../../state/clock";
import { RadioGroup } from "../../ui/Choices";
import { asOptions, type Option, SelectField, TextField } from "../../ui/Field";
import { RelativeTime } from "../../ui/Time";
import { type EditorProps, TriggerDialog } from "./common";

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
export function ScheduleDialog({
  trigger,
  functionName: given,
  functions,
  onClose,
}: EditorProps<"timetriggers"> & { functions?: string[] }) {
  const [functionName, setFunctionName] = useState(trigger?.functionName ?? given);
  const [cron, setCron] = useState(trigger?.cron ?? "*/15 * * * *");
  const [method, setMethod] = useState(trigger?.method || "POST");
  const [subpath, setSubpath] = useState(trigger?.subpath ?? "");
  const debounced = useDebounced(cron.trim(), 250);
  const preview = useQuery({
    queryKey: ["cron", debounced],
    queryFn: () => dataOf(api.GET("/console/api/cron/preview", { params: { query: { cron: debounced, count: 3 } } })),
    enabled: Boolean(debounced),
    placeholderData: keepPreviousData,
  }).data;

  const values = { functionName, cron, method: method as Method, subpath };

  return (
    <TriggerDialog kind="timetriggers" trigger={trigger} values={values} onClose={onClose}>
      {(nameField) => (
        <>
          {functions && (
            <SelectField
              label="Function"
              options={asOptions(functions)}
              value={functionName}
              onValue={setFunctionName}
            />
          )}
          <TextField
            label="Cron expression"
            mono
            required
            maxLength={256}
            hint="Minute, hour, day, month and weekday; or @every 90s. For a time zone, put CRON_TZ=Europe/Paris first."
            problem={preview?.cause ?? undefined}
            value={cron}
            onValue={setCron}
          />
          <RadioGroup label="Common schedules" look="chips" options={PRESETS} value={cron} onValue={setCron} />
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
            <SelectField label="Method" options={asOptions(METHODS)} value={method} onValue={setMethod} />
            <TextField label="Path" mono placeholder="/" value={subpath} onValue={setSubpath} />
          </div>
          {nameField}
        </>
      )}
    </TriggerDialog>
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
