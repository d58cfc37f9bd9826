/** A function's Metrics tab: its charts and its latest calls. */

import { keepPreviousData } from "@tanstack/preact-query";
import { api } from "../../api/client";
import { type FunctionDetail, usePolled, useUsage } from "../../api/queries";
import { latency } from "../../lib/format";
import { Badge, StatusBadge } from "../../ui/Badges";
import { QueryView } from "../../ui/Feedback";
import { Card, Table } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";
import { Activity, usePeriod } from "./Activity";

const TRIGGERS: Record<string, string> = { http: "HTTP", cron: "Schedule", console: "Test", event: "Event" };

export function Metrics({ fn }: { fn: FunctionDetail }) {
  const [window, picker] = usePeriod();
  const query = { window, function: fn.name };
  const usage = useUsage(query);
  const getCalls = () => api.GET("/console/api/usage/calls", { params: { query: { ...query, limit: 20 } } });
  const calls = usePolled(["calls", query], getCalls, { placeholderData: keepPreviousData }).data;

  return (
    <div class="stack">
      {picker}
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
                <td>{TRIGGERS[call.trigger_type ?? ""] ?? call.trigger_type}</td>
                <td class="mono wide-only">
                  {call.http_method} {call.route}
                </td>
                <td class="number">{latency(call.duration_ms)}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
    </div>
  );
}
