/** The dialog that creates or edits a schedule, with a preview of its next runs. */

import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { useEffect, useMemo, useState } from "preact/hooks";
import { api, dataOf, queryClient, type Schemas } from "../../api/client";
import { POLL_MS } from "../../api/queries";
import { browserZone, isInterval, joinZone, splitZone, zoneNames } from "../../lib/cron";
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
  const stored = trigger && splitZone(trigger.cron);
  const began = {
    expression: stored?.expression ?? "*/15 * * * *",
    zone: stored?.zone ?? (stored && !isInterval(stored.expression) ? "UTC" : browserZone()),
  };
  const [fields, setFields] = useState({
    functionName: trigger?.functionName ?? functionName,
    ...began,
    method: trigger?.method || "POST",
    subpath: trigger?.subpath ?? "",
  });
  const bind = bindFields(fields, setFields);
  const { expression, zone, ...call } = fields;
  const zones = useMemo(() => zoneNames(zone).map((name): Option => [name, name.replaceAll("_", " ")]), [zone]);
  // A zone that is typed or pasted moves to the picker.
  const setExpression = (text: string) => {
    const typed = splitZone(text);
    setFields({ ...fields, expression: typed.expression, zone: typed.zone ?? zone });
  };
  const cron = trigger && joinZone(fields) === joinZone(began) ? trigger.cron : joinZone(fields);
  const debounced = useDebounced(cron, 250);
  const preview = useQuery({
    queryKey: ["cron", debounced],
    queryFn: () => dataOf(api.GET("/console/api/cron/preview", { params: { query: { cron: debounced, count: 3 } } })),
    enabled: Boolean(debounced),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS,
  }).data;

  const values = { ...call, cron, method: call.method as Method };
  // Saving a change makes an interval count from now. Without one, it keeps the times that it has.
  const untouched =
    trigger && Object.entries(values).every(([key, value]) => trigger[key as keyof typeof values] === value);
  const kept = untouched ? trigger.next_runs.filter((run) => Date.parse(run) > now.value).slice(0, 3) : [];
  const shown = debounced ? preview : undefined;
  const { dialog, nameField, conflict } = useTriggerForm("timetriggers", trigger, values);

  return (
    <FormDialog {...dialog} onClose={onClose}>
      {functions && <SelectField label="Function" options={asOptions(functions)} {...bind("functionName")} />}
      <TextField
        label="Cron expression"
        mono
        required
        maxLength={256}
        hint="Minute, hour, day, month and weekday; or @every 90s."
        problem={shown?.cause ?? undefined}
        value={expression}
        onValue={setExpression}
      />
      <RadioGroup label="Common schedules" look="chips" options={PRESETS} {...bind("expression")} />
      <SelectField
        label="Time zone"
        options={zones}
        disabled={isInterval(expression)}
        hint={isInterval(expression) && "An interval counts from when it is saved, in any zone."}
        {...bind("zone")}
      />
      <div class="next-runs small">
        <strong role="status">{shown?.valid ? shown.words : "No runs yet"}</strong>
        {shown?.warnings?.map((warning) => (
          <p key={warning} class="text-warn">
            {warning}
          </p>
        ))}
        {(kept.length ? kept : shown?.next_runs)?.map((run) => (
          <div key={run} class="row muted">
            <span class="grow">{dateTime(run)}</span>
            <RelativeTime at={run} />
          </div>
        ))}
        {shown?.valid && zone !== browserZone() && (
          <p class="muted">These times are in your own zone, {browserZone()}.</p>
        )}
        {trigger?.paused && <p class="text-warn">It is paused, and runs only once you resume it.</p>}
      </div>
      <div class="columns pair">
        <SelectField label="Method" options={asOptions(METHODS)} {...bind("method")} />
        <TextField label="Path" mono placeholder="/" {...bind("subpath")} />
      </div>
      {nameField}
      {conflict}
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
