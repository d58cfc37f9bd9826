/** A small bar chart for a table cell. */

const HEIGHT = 22;
const WIDTH = 84;

/** Small enough to draw by hand, which keeps the chart library off the list page. */
export function Sparkline({ values }: { values: readonly number[] }) {
  const peak = Math.max(...values, 1);
  const step = WIDTH / Math.max(values.length, 1);
  const bar = (index: number, height: number) =>
    `M${((index + 0.5) * step).toFixed(1)} ${HEIGHT}v-${height.toFixed(1)}`;
  return (
    <svg class="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} stroke-width={step * 0.7} aria-hidden="true">
      <path class="base" d={values.map((_, index) => bar(index, 1.5)).join("")} />
      <path d={values.map((value, index) => (value ? bar(index, 3 + ((HEIGHT - 3) * value) / peak) : "")).join("")} />
    </svg>
  );
}
