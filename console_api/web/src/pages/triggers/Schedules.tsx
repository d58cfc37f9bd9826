/** The page that lists the schedules of all functions. */

import { CalendarClock, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { Schemas } from "../../api/client";
import { useFunctionNames, useUsage } from "../../api/queries";
import { Sparkline } from "../../charts/Sparkline";
import { count, latency } from "../../lib/format";
import { functionHref, NEW_FUNCTION } from "../../shell/navigation";
import { canEdit } from "../../state/session";
import { Button } from "../../ui/Button";
import { EmptyState, QueryView } from "../../ui/Feedback";
import { PageHead, Table } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { SharedCounts } from "../usage/SharedCounts";
import { FailureCause, TriggerActions, TriggerHeading, type TriggerOf, useTriggers, ViewerNotice } from "./common";
import { ScheduleDialog, useUpcoming } from "./ScheduleDialog";

type Schedule = TriggerOf<"timetriggers">;

export function Schedules() {
  const schedules = useTriggers("timetriggers");
  const functions = useFunctionNames();
  const usage = useUsage({ window: "24h", step: "1h", trigger_type: "cron" }).data;
  const [editing, setEditing] = useState<{ trigger?: Schedule }>();
  const add = canEdit.value && functions.length > 0 && (
    <Button variant="primary" icon={Plus} onClick={() => setEditing({})}>
      New schedule
    </Button>
  );
  const firstFunction = canEdit.value && !add && (
    <Link class="button" href={NEW_FUNCTION}>
      Create a function first
    </Link>
  );

  return (
    <>
      <PageHead title="Schedules" about="Functions that run on a timer.">
        {add}
      </PageHead>
      <ViewerNotice />
      <SharedCounts />
      <div class="card">
        <QueryView query={schedules}>
          {(all) =>
            all.length ? (
              <>
                <Table
                  label="Schedules"
                  columns={[
                    "Schedule",
                    ["Function", "wide-only"],
                    ["Next run", "wide-only next-run"],
                    ["Runs", "wide-only"],
                    ["Errors", "number wide-only"],
                    ["p95", "number wide-only"],
                    ["Last run", "number wide-only"],
                    "",
                  ]}
                >
                  {all.map((trigger) => (
                    <Row
                      key={trigger.name}
                      trigger={trigger}
                      usage={usage?.functions.find(({ name }) => name === trigger.functionName)}
                      onEdit={() => setEditing({ trigger })}
                    />
                  ))}
                </Table>
                <div class="card-foot">
                  <p class="grow muted small">
                    Figures cover 24 hours. Fission counts runs by function, so a function's schedules share them.
                  </p>
                </div>
              </>
            ) : (
              <EmptyState icon={CalendarClock} title="Nothing is scheduled" actions={firstFunction}>
                A schedule calls a function every minute, every night, or on any cron expression.
              </EmptyState>
            )
          }
        </QueryView>
      </div>
      {editing && (
        <ScheduleDialog
          trigger={editing.trigger}
          functionName={functions[0] ?? ""}
          functions={functions}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}

function Row({ trigger, usage, onEdit }: { trigger: Schedule; usage?: Schemas["FunctionUsage"]; onEdit: () => void }) {
  const [next] = useUpcoming(trigger);
  const { calls = 0, errors = 0, p95_ms, last_call_at } = usage?.totals ?? {};
  const link = <Link href={functionHref(trigger.functionName, "triggers")}>{trigger.functionName}</Link>;

  return (
    <tr>
      <td>
        <TriggerHeading trigger={trigger} />
        <p class="muted small" title={trigger.cron}>
          {trigger.words || trigger.cron}
        </p>
        <p class="muted small narrow-only">
          {link} ·{" "}
          {next && (
            <>
              next <RelativeTime at={next} /> ·{" "}
            </>
          )}
          {count(calls)} runs, {count(errors)} failed
        </p>
        <FailureCause trigger={trigger} />
      </td>
      <td class="wide-only">{link}</td>
      <td class="wide-only">
        <RelativeTime at={next} />
      </td>
      <td class="wide-only">
        <div class="row">
          {usage && <Sparkline values={usage.series.calls} />}
          {count(calls)}
        </div>
      </td>
      <td class={`number wide-only ${errors ? "text-bad" : "muted"}`}>{count(errors)}</td>
      <td class="number wide-only">{latency(p95_ms)}</td>
      <td class="number wide-only muted">
        <RelativeTime at={last_call_at} />
      </td>
      <td class="actions">
        <TriggerActions kind="timetriggers" trigger={trigger} onEdit={onEdit} />
      </td>
    </tr>
  );
}
