import { ChartColumn } from "lucide-preact";
import type { Schemas } from "../../api/client";
import { Chart } from "../../charts/Chart";
import { count, latency, percent, plural, span } from "../../lib/format";
import { useAddressState } from "../../lib/hooks";
import { OneOf } from "../../ui/Choices";
import type { Option } from "../../ui/Field";
import { Empty } from "../../ui/States";
import { Card } from "../../ui/Surfaces";

const WINDOWS: Option[] = [
  ["1h", "1 hour"],
  ["24h", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
];

/** The period that figures cover, which the address keeps, and the control that picks it. */
export function usePeriod() {
  const [address, setAddress] = useAddressState();
  const period = WINDOWS.find(([value]) => value === address.get("window"))?.[0] ?? "24h";
  const picker = <OneOf label="Period" options={WINDOWS} value={period} onValue={(window) => setAddress({ window })} />;
  return [period, picker] as const;
}

export function Activity({ usage: { totals, series, times, step_seconds } }: { usage: Schemas["Usage"] }) {
  const seconds = times.map((time) => Date.parse(time) / 1000);
  const step = `Per ${span(step_seconds * 1000)}`;
  if (!totals.calls) {
    return (
      <div class="card">
        <Empty icon={ChartColumn} title="No calls in this period">
          Send a test request, or choose a longer period. Calls show here within a few seconds.
        </Empty>
      </div>
    );
  }

  return (
    <div class="stack">
      <dl class="card stats">
        <div>
          <dt>Calls</dt>
          <dd>{count(totals.calls)}</dd>
        </div>
        <div>
          <dt>Errors</dt>
          <dd>
            {count(totals.errors)}
            <span class="muted small">{percent(totals.errors, totals.calls)}</span>
          </dd>
        </div>
        <div>
          <dt>Median latency</dt>
          <dd>{latency(totals.p50_ms)}</dd>
        </div>
        <div>
          <dt>95th percentile</dt>
          <dd>{latency(totals.p95_ms)}</dd>
        </div>
      </dl>
      <Card title="Calls" about={step}>
        <Chart
          kind="bars"
          summary={`Calls over time: ${count(totals.calls)} in all`}
          seconds={seconds}
          format={count}
          series={[{ label: "Calls", colour: "chart-blue", values: series.calls }]}
        />
      </Card>
      <div class="columns wide">
        <Card title="Errors" about={`${step}, with a status of 400 or more`}>
          <Chart
            kind="bars"
            summary={`Errors over time: ${plural(totals.errors, "error")} in all`}
            seconds={seconds}
            format={count}
            series={[{ label: "Errors", colour: "chart-red", values: series.errors }]}
          />
        </Card>
        <Card title="Latency" about={`${step}, by percentile`}>
          <Chart
            kind="lines"
            summary={`Latency over time: the median is ${latency(totals.p50_ms)}`}
            seconds={seconds}
            format={latency}
            series={[
              { label: "p50", colour: "chart-blue", values: series.p50_ms },
              { label: "p95", colour: "chart-violet", values: series.p95_ms },
              { label: "p99", colour: "chart-amber", values: series.p99_ms },
            ]}
          />
        </Card>
      </div>
    </div>
  );
}
