/** The totals and charts of calls, errors and latency, for the Usage page and the Metrics tab. */

import { ChartColumn } from "lucide-preact";
import type { Schemas } from "../../api/client";
import { Chart } from "../../charts/Chart";
import { compactCount, count, duration, latency, percent, plural } from "../../lib/format";
import { useUrlState } from "../../lib/hooks";
import { canEdit } from "../../state/session";
import { RadioGroup } from "../../ui/Choices";
import { EmptyState } from "../../ui/Feedback";
import type { Option } from "../../ui/Field";
import { Card } from "../../ui/Layout";

const WINDOWS: Option[] = [
  ["1h", "1 hour"],
  ["24h", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
];

export const SOURCES: Record<string, string> = { http: "HTTP", cron: "Schedule", console: "Test", event: "Event" };

/** The period that the figures cover, which is kept in the URL, and the control that picks it. */
export function usePeriod() {
  const [url, setUrl] = useUrlState();
  const period = WINDOWS.find(([value]) => value === url.get("window"))?.[0] ?? "24h";
  const picker = (
    <RadioGroup label="Period" options={WINDOWS} value={period} onValue={(window) => setUrl({ window })} />
  );
  return [period, picker] as const;
}

export function Activity({ usage }: { usage: Schemas["Usage"] }) {
  const { totals, series, times, step_seconds, sources = {} } = usage;
  const seconds = times.map((time) => Date.parse(time) / 1000);
  const step = `Per ${duration(step_seconds * 1000)}`;
  if (!totals.calls) {
    return (
      <div class="card">
        <EmptyState icon={ChartColumn} title="No calls in this period">
          {canEdit.value ? "Send a test request, or choose" : "Choose"} a longer period. Calls show here within a few
          seconds, and those of schedules and watches within a minute.
        </EmptyState>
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
          formatTick={compactCount}
          series={[{ label: "Calls", colour: "chart-blue", values: series.calls }]}
        />
        <dl class="sources row wrap small">
          {Object.entries(sources).map(([source, calls]) => (
            <div key={source}>
              <dt class="muted">{SOURCES[source] ?? source}</dt>
              <dd>{count(calls)}</dd>
            </div>
          ))}
        </dl>
      </Card>
      <div class="columns wide">
        <Card title="Errors" about={`${step}, with a status of 400 or more`}>
          <Chart
            kind="bars"
            summary={`Errors over time: ${plural(totals.errors, "error")} in all`}
            seconds={seconds}
            format={count}
            formatTick={compactCount}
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
