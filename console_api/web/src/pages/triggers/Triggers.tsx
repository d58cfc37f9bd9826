/** A function's Triggers tab: its route, schedules, queues and watches. */

import { Plus } from "lucide-preact";
import type { ComponentChildren, FunctionComponent } from "preact";
import { useState } from "preact/hooks";
import type { FunctionDetail } from "../../api/queries";
import { canEdit } from "../../state/session";
import { Button } from "../../ui/Button";
import { QueryView } from "../../ui/Feedback";
import { Card } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { ConsumerLog } from "./ConsumerLog";
import {
  type EditorProps,
  FailureCause,
  type Kind,
  TriggerActions,
  TriggerHeading,
  type TriggerOf,
  useTriggers,
  ViewerNotice,
} from "./common";
import { QueueDialog, WATCHED_TYPES, WatchDialog } from "./EventDialogs";
import { HttpTrigger } from "./HttpTrigger";
import { ScheduleDialog, useUpcoming } from "./ScheduleDialog";

export function Triggers({ fn }: { fn: FunctionDetail }) {
  return (
    <div class="stack narrow">
      <ViewerNotice />
      <HttpTrigger fn={fn} />
      <Section
        fn={fn}
        kind="timetriggers"
        title="Schedules"
        add="Add schedule"
        advice="Add one to call it at set times."
        Editor={ScheduleDialog}
      >
        {(trigger) => <Schedule trigger={trigger} />}
      </Section>
      <Section
        fn={fn}
        kind="mqtriggers"
        title="SQS queues"
        add="Add queue"
        advice="Add one to call it with each message."
        Editor={QueueDialog}
      >
        {(trigger) => <Queue trigger={trigger} />}
      </Section>
      <Section
        fn={fn}
        kind="kwtriggers"
        title="Kubernetes events"
        add="Add watch"
        advice="Add one to call it when objects in your namespace change."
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
  advice: string;
  Editor: FunctionComponent<EditorProps<K>>;
  children: (trigger: TriggerOf<K>) => ComponentChildren;
}

function Section<K extends Kind>({ fn, kind, title, add, advice, Editor, children }: SectionProps<K>) {
  const query = useTriggers(kind);
  const [editing, setEditing] = useState<{ trigger?: TriggerOf<K> }>();
  const triggers = query.data?.filter(({ functionName }) => functionName === fn.name) ?? [];
  const action = canEdit.value && (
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
                    <FailureCause trigger={trigger} />
                    {children(trigger)}
                  </div>
                  <TriggerActions kind={kind} trigger={trigger} onEdit={() => setEditing({ trigger })} />
                </li>
              ))}
            </ul>
          ) : (
            <p class="card-body muted">None yet.{canEdit.value && ` ${advice}`}</p>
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
        {trigger.words} <code class="cron muted">{trigger.cron}</code>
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
  return (
    <>
      <p class="muted small">
        <code>{queue}</code> at {sqsEndpoint || "Amazon SQS"}, {concurrency} at a time
      </p>
      <ConsumerLog name={name} />
    </>
  );
}
