/** Notices, and what a page shows while its data is loading, is empty or has failed to load. */

import type { UseQueryResult } from "@tanstack/preact-query";
import { CircleAlert, CircleCheck, Info, type LucideIcon, RotateCw, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Tone } from "./Badges";
import { Button } from "./Button";

export const TONE_ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert, info: Info, neutral: Info };

interface WithActions {
  children: ComponentChildren;
  actions?: ComponentChildren;
}

export function Notice({ tone, children, actions }: WithActions & { tone: Tone }) {
  const Icon = TONE_ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div class="grow">{children}</div>
      {actions && <div class="row wrap">{actions}</div>}
    </div>
  );
}

/** An error's first line, then the rest (a build log, say) as it was printed. */
export function ErrorNotice({ error, actions }: { error?: Error | string | null; actions?: ComponentChildren }) {
  if (!error) return null;
  const [headline, ...log] = (typeof error === "string" ? error : error.message).trimEnd().split("\n");
  return (
    <Notice tone="bad" actions={actions}>
      {headline}
      {log.length > 0 && <pre tabIndex={0}>{log.join("\n")}</pre>}
    </Notice>
  );
}

/** An error that loading the page again may fix. */
export function ReloadNotice({ error }: { error: string }) {
  const reload = (
    <Button small onClick={() => location.reload()}>
      Reload
    </Button>
  );
  return <ErrorNotice error={error} actions={reload} />;
}

type EmptyProps = WithActions & { icon: LucideIcon; title: string };

export function EmptyState({ icon: Icon, title, children, actions }: EmptyProps) {
  return (
    <div class="empty">
      <Icon />
      <strong>{title}</strong>
      <p class="muted">{children}</p>
      {actions && <div class="row wrap">{actions}</div>}
    </div>
  );
}

export function Skeleton() {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <div />
      <div />
      <div />
      <div />
    </div>
  );
}

type QueryViewProps<T> = { query: UseQueryResult<T>; children: (data: T) => ComponentChildren };

/** Renders a query's data once there is some. A failed refresh keeps what was last loaded: StaleNotice says so. */
export function QueryView<T>({ query, children }: QueryViewProps<T>) {
  if (query.data !== undefined) return <>{children(query.data)}</>;
  if (!query.error) return <Skeleton />;
  const retry = (
    <Button small icon={RotateCw} busy={query.isFetching} onClick={() => query.refetch()}>
      Try again
    </Button>
  );
  return (
    <div class="card-body">
      <ErrorNotice error={query.error} actions={retry} />
    </div>
  );
}
