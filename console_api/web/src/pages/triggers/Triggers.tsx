/** A function's Triggers tab: its route, schedules, queues and watches. */

import { Plus } from "lucide-preact";
import type { ComponentChildren, FunctionComponent } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client";
import { byName, type FunctionDetail, usePolled } from "../../api/queries";
import { cronInWords } from "../../lib/cron";
import { Button } from "../../ui/Button";
import { QueryView } from "../../ui/Feedback";
import { Card } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { type EditorProps, type Kind, TriggerActions, TriggerHeading, type TriggerOf, useTriggers } from "./common";
import { QueueDialog, WATCHED_TYPES, WatchDialog } from "./EventDialogs";
import { HttpTrigger } from "./HttpTrigger";
import { ScheduleDialog, useUpcoming } from "./ScheduleDialog";

export function Triggers({ fn }: { fn: FunctionDetail }) {
  return (
    <div class="stack narrow">
      <HttpTrigger fn={fn} />
      <Section
        fn={fn}
        kind="timetriggers"
        title="Schedules"
        add="Add schedule"
        none="None yet. Add one to call it at set times."
        Editor={ScheduleDialog}
      >
        {(trigger) => <Schedule trigger={trigger} />}
      </Section>
      <Section
        fn={fn}
        kind="mqtriggers"
        title="SQS queues"
        add="Add queue"
        none="None yet. Add one to call it with each message."
        Editor={QueueDialog}
      >
        {(trigger) => <Queue trigger={trigger} />}
      </Section>
      <Section
        fn={fn}
        kind="kwtriggers"
        title="Kubernetes events"
        add="Add watch"
        none="None yet. Add one to call it when objects in your namespace change."
        Editor={WatchDialog}
      >
        {({ resourceType, warning }) => (
          <>
            <p class="muted small">
              When {WATCHED_TYPES.find(([type]) => type === resourceType)?.[1] ?? resourceType} are added, changed or
              deleted
            </p>
            {warning && <p class="text-warn small">{warning}</p>}
          </>
        )}
      </Section>
    </div>
  );
}

interface SectionProps<K extends Kind> {
  fn: FunctionDetail;
  kind: K;
  title: string;
  add: string;
  none: string;
  Editor: FunctionComponent<EditorProps<K>>;
  children: (trigger: TriggerOf<K>) => ComponentChildren;
}

function Section<K extends Kind>({ fn, kind, title, add, none, Editor, children }: SectionProps<K>) {
  const query = useTriggers(kind);
  const [editing, setEditing] = useState<{ trigger?: TriggerOf<K> }>();
  const triggers = query.data?.filter(({ functionName }) => functionName === fn.name) ?? [];
  const action = (
    <Button small icon={Plus} onClick={() => setEditing({})}>
      {add}
    </Button>
  );

  return (
    <Card title={title} actions={action}>
      <QueryView query={query}>
        {() =>
          triggers.length ? (
            <ul>
              {triggers.map((trigger) => (
                <li key={trigger.name} class="trigger">
                  <div class="grow">
                    <TriggerHeading trigger={trigger} />
                    {children(trigger)}
                    {trigger.message && <p class="text-warn small">{trigger.message}</p>}
                  </div>
                  <TriggerActions kind={kind} trigger={trigger} onEdit={() => setEditing({ trigger })} />
                </li>
              ))}
            </ul>
          ) : (
            <p class="card-body muted">{none}</p>
          )
        }
      </QueryView>
      {editing && <Editor trigger={editing.trigger} functionName={fn.name} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

function Schedule({ trigger }: { trigger: TriggerOf<"timetriggers"> }) {
  const upcoming = useUpcoming(trigger).slice(0, 3);
  return (
    <>
      <p class="small">
        {cronInWords(trigger.cron)} <code class="cron muted">{trigger.cron}</code>
      </p>
      <p class="muted small">
        {trigger.method} {trigger.subpath}
        {upcoming.map((run, index) => (
          <span key={run}>
            {index ? ", " : " · runs "}
            <RelativeTime at={run} />
          </span>
        ))}
      </p>
    </>
  );
}

function Queue({ trigger: { name, queue, sqsEndpoint, concurrency } }: { trigger: TriggerOf<"mqtriggers"> }) {
  const [open, setOpen] = useState(false);
  const getLog = () => api.GET("/console/api/mqtriggers/{name}/logs", byName(name));
  const log = usePolled(["consumer", name], getLog, { enabled: open });
  return (
    <>
      <p class="muted small">
        <code>{queue}</code> at {sqsEndpoint || "Amazon SQS"}, {concurrency} at a time
      </p>
      <details class="small" onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary class="muted">Consumer's log</summary>
        {open && (
          <QueryView query={log}>
            {({ lines }) => (
              <pre class="output build-log" tabIndex={0}>
                {lines.join("\n") || "It has printed nothing yet."}
              </pre>
            )}
          </QueryView>
        )}
      </details>
    </>
  );
}
