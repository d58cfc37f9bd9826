/** A function's Metrics tab: its charts and its latest calls. */

import { keepPreviousData } from "@tanstack/preact-query";
import { api } from "../../api/client";
import { type FunctionDetail, usePolled } from "../../api/queries";
import { latency } from "../../lib/format";
import { Badge, StatusBadge } from "../../ui/Badges";
import { QueryView } from "../../ui/Feedback";
import { Card, Table } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { Activity, SOURCES, usePeriod } from "./Activity";
import { SharedCounts } from "./SharedCounts";

export function Metrics({ fn }: { fn: FunctionDetail }) {
  const [window, picker] = usePeriod();
  const query = { window, function: fn.name };
  // The key has the UID, or a new function would first show what is cached for a deleted one of its name.
  const key = [query, fn.uid];
  const getUsage = () => api.GET("/console/api/usage", { params: { query } });
  const getCalls = () => api.GET("/console/api/usage/calls", { params: { query: { ...query, limit: 20 } } });
  const usage = usePolled(["usage", ...key], getUsage, { placeholderData: keepPreviousData });
  const calls = usePolled(["calls", ...key], getCalls, { placeholderData: keepPreviousData }).data;
  const fromRouter = calls?.some(({ recorded_by }) => recorded_by === "router");

  return (
    <div class="stack">
      {picker}
      <SharedCounts only={fn.name} />
      <QueryView query={usage}>{(loaded) => <Activity usage={loaded} />}</QueryView>
      {Boolean(calls?.length) && (
        <Card title="Latest calls">
          <Table
            label="Latest calls"
            columns={["When", "Status", "From", ["Request", "wide-only"], ["Took", "number"]]}
          >
            {calls?.map((call, index) => (
              <tr key={index}>
                <td>
                  <RelativeTime at={call.started_at} />
                </td>
                <td>
                  <div class="row wrap">
                    <StatusBadge status={call.status_code} />
                    {call.cold_start && <Badge tone="info">Cold start</Badge>}
                    {call.error_msg && <span class="muted small wide-only">{call.error_msg}</span>}
                  </div>
                </td>
                <td>{SOURCES[call.trigger_type ?? ""] ?? call.trigger_type}</td>
                <td class="mono wide-only">
                  {call.http_method} {call.route}
                </td>
                <td class="number">
                  {call.recorded_by === "router" && "≈ "}
                  {latency(call.duration_ms)}
                </td>
              </tr>
            ))}
          </Table>
          {fromRouter && (
            <div class="card-foot">
              <p class="grow muted small">
                ≈ Fission counted this call, with no word of who made it. Its source comes from the function's triggers,
                its time is that of the count, and its duration is a mean.
              </p>
            </div>
          )}
        </Card>
      )}
    </div>
  );
}
