/** A bar or line chart over time, drawn by uPlot. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { useLatest } from "../lib/hooks";
import { theme } from "../state/theme";
import { Table } from "../ui/Layout";

export interface Series {
  label: string;
  /** The name of a colour in tokens.css. */
  colour: string;
  values: (number | null)[];
}

interface Props {
  /** What the chart shows, in words, for those who cannot see it. */
  summary: string;
  kind: "bars" | "lines";
  seconds: number[];
  series: Series[];
  format: (value: number) => string;
  /** A shorter `format`, for the axis. */
  formatTick?: (value: number) => string;
}

const HEIGHT = 190;
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const moment = (seconds: number) => `${day.format(seconds * 1000)}, ${clock.format(seconds * 1000)}`;

export function Chart(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useLatest(props);
  const currentTheme = theme.value;

  // A canvas has to be drawn again in a new theme's colours.
  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return;
    const created = new uPlot(options(latest.current, element), data(latest.current), element);
    const resizer = new ResizeObserver(([entry]) =>
      created.setSize({ width: entry?.contentRect.width ?? 0, height: HEIGHT }),
    );
    resizer.observe(element);
    plot.current = created;
    return () => {
      resizer.disconnect();
      created.destroy();
    };
  }, [currentTheme]);

  useLayoutEffect(() => plot.current?.setData(data(props)));

  return (
    <>
      <div class="chart" ref={host} role="img" aria-label={props.summary} />
      <Numbers {...props} />
    </>
  );
}

/** The chart's values as a table, newest first, since its legend needs a mouse. */
function Numbers({ summary, seconds, series, format }: Props) {
  const [open, setOpen] = useState(false);
  const steps = seconds.map((time, index) => ({ time, values: series.map(({ values }) => values[index] ?? null) }));
  return (
    <details class="chart-numbers small" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="muted">Show the numbers</summary>
      {open && (
        <Table label={summary} columns={["From", ...series.map(({ label }): [string, string] => [label, "number"])]}>
          {steps.toReversed().map(({ time, values }) => (
            <tr key={time}>
              <td>{moment(time)}</td>
              {values.map((value, index) => (
                <td key={index} class="number">
                  {value === null ? "–" : format(value)}
                </td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </details>
  );
}

const data = ({ seconds, series }: Props): uPlot.AlignedData => [seconds, ...series.map(({ values }) => values)];

/** The computed value of a colour variable, since a canvas cannot use CSS variables. */
function resolveColour(colour: string, element: HTMLElement): string {
  element.style.color = `var(--${colour})`;
  const resolved = getComputedStyle(element).color;
  element.style.color = "";
  return resolved;
}

function options({ kind, series, format, formatTick = format }: Props, element: HTMLElement): uPlot.Options {
  const axis = {
    stroke: resolveColour("muted", element),
    font: '11px "Inter Variable", sans-serif',
    ticks: { show: false },
  };
  return {
    width: 300,
    height: HEIGHT,
    cursor: { y: false, drag: { x: false }, points: { size: 7 } },
    legend: { markers: { width: 0, fill: (_, index) => resolveColour(series[index - 1]?.colour ?? "muted", element) } },
    scales: {
      // Half a bucket of room on each side, or the first and last bars would be cut.
      x: {
        range: ({ data: [times] }, min, max) => {
          const half = (max - min) / Math.max(times.length - 1, 1) / 2;
          return [min - half, max + half];
        },
      },
      y: { range: (_, __, max) => [0, Math.max((max ?? 0) * 1.1, 4)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 70,
        grid: { show: false },
        values: (_, ticks, __, ___, step) => ticks.map((tick) => (step >= 86_400 ? day : clock).format(tick * 1000)),
      },
      {
        ...axis,
        size: 58,
        incrs: WHOLE_STEPS,
        grid: { stroke: resolveColour("line", element), width: 1 },
        values: (_, ticks) => ticks.map(formatTick),
      },
    ],
    series: [
      { value: (_, time) => (time == null ? "" : moment(time)) },
      ...series.map(({ label, colour }): uPlot.Series => {
        const paint = resolveColour(colour, element);
        const common = {
          label,
          stroke: paint,
          value: (_: uPlot, value: number | null) => (value == null ? "" : format(value)),
        };
        return kind === "bars"
          ? {
              ...common,
              fill: paint,
              width: 0,
              points: { show: false },
              paths: uPlot.paths.bars?.({ size: [0.7, 22], radius: 0.2 }),
            }
          : { ...common, width: 1.75, points: { show: false, size: 5, fill: paint, filter: isolatedPoints } };
      }),
    ],
  };
}

/** The indexes of values with a gap on both sides. No line reaches them, so they are drawn as points. */
function isolatedPoints(plot: uPlot, index: number): number[] {
  const values = Array.from(plot.data[index] ?? []);
  return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? [at] : []));
}
