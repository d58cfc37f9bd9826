/** The page that shows the calls to all functions, and how much of the quota is used. */

import { useQuery } from "@tanstack/preact-query";
import { ExternalLink } from "lucide-preact";
import { Link } from "wouter-preact";
import { api, dataOf, type Schemas } from "../../api/client";
import { usePolled, useUsage } from "../../api/queries";
import { Sparkline } from "../../charts/Sparkline";
import { bytes, count, latency } from "../../lib/format";
import { quantity } from "../../lib/quantity";
import { functionHref } from "../../shell/navigation";
import { canEdit } from "../../state/session";
import { Badge } from "../../ui/Badges";
import { Notice, QueryView } from "../../ui/Feedback";
import { Card, PageHead, Table } from "../../ui/Layout";
import { ProgressBar } from "../../ui/ProgressBar";
import { RelativeTime } from "../../ui/Time";
import { Activity, usePeriod } from "./Activity";
import { SharedCounts } from "./SharedCounts";

const BUSIEST = 25;
const RESOURCES: Record<string, string> = {
  functions: "Functions",
  storage: "Storage",
  pods: "Pods",
  "requests.cpu": "CPU requested",
  "limits.cpu": "CPU limit",
  "requests.memory": "Memory requested",
  "limits.memory": "Memory limit",
};

export function Usage() {
  const [window, picker] = usePeriod();
  const usage = useUsage({ window });
  const grafana = useQuery({
    queryKey: ["grafana"],
    queryFn: () => dataOf(api.GET("/console/api/stats/dashboard-url")),
    staleTime: 600_000,
    // Asking makes a public link, which would outlast a viewer's place in the team.
    enabled: canEdit.value,
  });

  return (
    <>
      <PageHead title="Usage" about="Calls to all of your functions, and how much of your quota they take.">
        {picker}
        {grafana.data?.url && (
          <a class="button" href={grafana.data.url} target="_blank" rel="noreferrer">
            <ExternalLink />
            Open in Grafana
          </a>
        )}
      </PageHead>
      {grafana.error && <Notice tone="warn">There is no link to Grafana just now. {grafana.error.message}</Notice>}
      <SharedCounts />
      <QueryView query={usage}>{(loaded) => <Activity usage={loaded} />}</QueryView>
      {usage.data && <BusiestFunctions usage={usage.data} />}
      <Quota />
    </>
  );
}

function BusiestFunctions({ usage }: { usage: Schemas["Usage"] }) {
  const functions = [...usage.functions, ...(usage.replaced_functions ?? [])];
  functions.sort((a, b) => b.totals.calls - a.totals.calls);
  if (!functions.length) return null;
  return (
    <Card
      title="By function"
      about={functions.length > BUSIEST && `The ${BUSIEST} busiest of ${count(functions.length)}`}
    >
      <Table
        label="Usage by function"
        columns={[
          "Function",
          ["Trend", "wide-only"],
          ["Calls", "number"],
          ["Errors", "number"],
          ["p95", "number"],
          ["Last call", "number wide-only"],
        ]}
      >
        {functions.slice(0, BUSIEST).map(({ name, deleted, totals, series }) => (
          <tr key={`${name} ${deleted}`}>
            <td>
              {deleted ? (
                <div class="row wrap">
                  <span class="name">{name}</span>
                  <Badge>Deleted</Badge>
                </div>
              ) : (
                <Link class="name" href={functionHref(name, "metrics")}>
                  {name}
                </Link>
              )}
            </td>
            <td class="wide-only">
              <Sparkline values={series.calls} />
            </td>
            <td class="number">{count(totals.calls)}</td>
            <td class={totals.errors ? "number text-bad" : "number muted"}>{count(totals.errors)}</td>
            <td class="number">{latency(totals.p95_ms)}</td>
            <td class="number muted wide-only">
              <RelativeTime at={totals.last_call_at} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Quota() {
  const status = usePolled(["quota"], () => api.GET("/console/api/ns/status"));
  const known = Object.keys(RESOURCES);
  const rank = ({ resource }: Schemas["QuotaUse"]) => [...known, resource].indexOf(resource);

  return (
    <Card
      title="Quota"
      about={
        canEdit.value &&
        "To make room, delete functions that you no longer need, or ask the console's operator for more."
      }
    >
      <QueryView query={status}>
        {({ quota }) => (
          <div class="card-body columns quota">
            {!quota.length && <p class="muted">Your workspace has no quota.</p>}
            {quota
              .toSorted((a, b) => rank(a) - rank(b))
              .map(({ resource, used, hard }) => {
                const label = RESOURCES[resource] ?? resource;
                const share = quantity(hard) ? quantity(used) / quantity(hard) : 1;
                const show = (amount: string) => (/memory|storage/.test(resource) ? bytes : count)(quantity(amount));
                return (
                  <div key={resource} class="stack tight">
                    <div class="row small">
                      <strong class="grow">{label}</strong>
                      <span class="muted">
                        {show(used)} of {show(hard)}
                      </span>
                    </div>
                    <ProgressBar
                      label={label}
                      share={share}
                      tone={share >= 1 ? "bad" : share >= 0.8 ? "warn" : "info"}
                    />
                  </div>
                );
              })}
          </div>
        )}
      </QueryView>
    </Card>
  );
}
