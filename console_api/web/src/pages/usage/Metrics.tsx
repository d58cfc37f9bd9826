import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { answer, api } from "../../api/client";
import { type FunctionDetail, POLL, useUsage } from "../../api/queries";
import { latency } from "../../lib/format";
import { StatusBadge } from "../../ui/Marks";
import { Loaded } from "../../ui/States";
import { Badge, Card, Table } from "../../ui/Surfaces";
import { Moment } from "../../ui/Time";
import { Activity, usePeriod } from "./Activity";

const TRIGGERS: Record<string, string> = { http: "HTTP", cron: "Schedule", console: "Test", event: "Event" };

export function Metrics({ fn }: { fn: FunctionDetail }) {
  const [window, picker] = usePeriod();
  const query = { window, function: fn.name };
  const usage = useUsage(query);
  const calls = useQuery({
    queryKey: ["calls", query],
    queryFn: () => answer(api.GET("/console/api/usage/calls", { params: { query: { ...query, limit: 20 } } })),
    placeholderData: keepPreviousData,
    refetchInterval: POLL,
  }).data;

  return (
    <div class="stack">
      {picker}
      <Loaded query={usage}>{(loaded) => <Activity usage={loaded} />}</Loaded>
      {Boolean(calls?.length) && (
        <Card title="Latest calls">
          <Table
            label="Latest calls"
            columns={["When", "Status", "From", ["Request", "wide-only"], ["Took", "number"]]}
          >
            {calls?.map((call, index) => (
              <tr key={index}>
                <td>
                  <Moment at={call.started_at} />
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
