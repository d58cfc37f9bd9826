/** The notice that a page could not refresh its data. It watches the query cache, so no page has to ask for it. */

import type { Query } from "@tanstack/preact-query";
import { RotateCw } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { hasStatus, queryClient } from "../api/client";
import { dateTime, duration } from "../lib/format";
import { now } from "../state/clock";
import { Button } from "./Button";
import { Notice } from "./Feedback";

/** Why a query that is on screen still shows its last answer. A retry may take a minute, so its first failure counts. */
function failureOf(query: Query): Error | null {
  const failure = query.state.error ?? query.state.fetchFailureReason;
  // The sign-in dialog and the page for a deleted function say more than this notice could.
  const isExplained = hasStatus(failure, 401) || hasStatus(failure, 404);
  return query.isActive() && query.state.data !== undefined && !isExplained ? failure : null;
}

/** The age and the failure of the oldest data on screen that could not be refreshed. */
function oldestStale() {
  const stale = queryClient.getQueryCache().getAll().filter(failureOf);
  const [oldest] = stale.toSorted((a, b) => a.state.dataUpdatedAt - b.state.dataUpdatedAt);
  return oldest && { loadedAt: oldest.state.dataUpdatedAt, cause: failureOf(oldest)?.message.split("\n")[0] };
}

const refresh = () => queryClient.refetchQueries({ predicate: (query) => failureOf(query) !== null });

export function StaleNotice() {
  const [stale, setStale] = useState(oldestStale);
  useEffect(() => queryClient.getQueryCache().subscribe(() => setStale(oldestStale())), []);
  if (!stale) return null;

  const loaded = new Date(stale.loadedAt).toISOString();
  const retry = (
    <Button small icon={RotateCw} onClick={refresh}>
      Refresh
    </Button>
  );
  return (
    <section class="stale" aria-label="Out of date">
      <Notice tone="warn" actions={retry}>
        <strong>This page is out of date.</strong> It shows data from{" "}
        {/* A screen reader would otherwise read the notice again every second. */}
        <time dateTime={loaded} title={dateTime(loaded)} aria-live="off">
          {duration(now.value - stale.loadedAt)} ago
        </time>
        . {stale.cause}
      </Notice>
    </section>
  );
}
