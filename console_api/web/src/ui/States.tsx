import type { UseQueryResult } from "@tanstack/preact-query";
import { CircleAlert, CircleCheck, Info, type LucideIcon, RotateCw, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import type { Tone } from "./Surfaces";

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
export function ErrorNotice({
  error,
  actions,
}: {
  error: Error | string | null | undefined;
  actions?: ComponentChildren;
}) {
  if (!error) return null;
  const [headline, ...log] = (typeof error === "string" ? error : error.message).trimEnd().split("\n");
  return (
    <Notice tone="bad" actions={actions}>
      {headline}
      {log.length > 0 && <pre tabIndex={0}>{log.join("\n")}</pre>}
    </Notice>
  );
}

export function Empty({ icon: Icon, title, children, actions }: WithActions & { icon: LucideIcon; title: string }) {
  return (
    <div class="empty">
      <Icon />
      <strong>{title}</strong>
      <p class="muted">{children}</p>
      {actions && <div class="row wrap">{actions}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <div />
      <div />
      <div />
      <div />
    </div>
  );
}

/** A query's data once there is some. A failed refresh keeps showing what was last loaded. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ComponentChildren }) {
  if (query.data !== undefined) return <>{children(query.data)}</>;
  if (!query.error) return <Loading />;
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
