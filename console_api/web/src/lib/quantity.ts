/** Parses Kubernetes resource quantities. */

const FACTORS: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
};

/** A Kubernetes quantity, such as `250m` or `512Mi`, as a number. */
export function quantity(text: string): number {
  const [, amount = text, unit = ""] = text.match(/^([\d.]+)([KMGTPE]i|[numkMGTPE])$/) ?? [];
  return Number(amount) * (unit.endsWith("i") ? 1024 ** ("KMGTPE".indexOf(unit.charAt(0)) + 1) : (FACTORS[unit] ?? 1));
}
