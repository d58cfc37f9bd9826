/** Reads and fills the variables of a route such as `/items/{id}` or `/files/{path:.*}`. */

export interface RouteVariable {
  name: string;
  /** In Go's syntax. Without one, a variable is one part of the path. */
  pattern?: string;
}

export type RouteValues = Record<string, string>;

const VARIABLE = /\{([^{}:]+)(?::((?:[^{}]|\{[^{}]*\})*))?\}/g;

export const variablesOf = (route: string): RouteVariable[] =>
  [...route.matchAll(VARIABLE)].map(([, name = "", pattern]) => ({ name, pattern }));

/** A variable may be called `constructor`. */
export const givenValue = (values: RouteValues, name: string) => (Object.hasOwn(values, name) && values[name]) || "";

/** Undefined where the browser cannot read Go's syntax. The router is the judge then. */
function compile(source: string): RegExp | undefined {
  if (/\[:\w+:\]|\\[pPAzQ]/.test(source)) return undefined;
  try {
    return new RegExp(`^(?:${source})$`, "s");
  } catch {
    return undefined;
  }
}

/** Why the route would not take this value, if it would not. */
export function valueProblem({ name, pattern }: RouteVariable, value: string): string | undefined {
  if (compile(pattern ?? "[^/]+")?.test(value) ?? value !== "") return undefined;
  if (!value) return `Give the route's variable ${name} a value.`;
  return pattern ? `${name} must match ${pattern}` : `${name} is one part of the path, so it cannot hold a slash.`;
}

const encodePath = (text: string) => text.split("/").map(encodeURIComponent).join("/");

/** The route as a percent-encoded path. Throws if a variable's value is missing or would not match. */
export function fillRoute(route: string, values: RouteValues): string {
  return encodePath(
    route.replace(VARIABLE, (_, name: string, pattern?: string) => {
      const problem = valueProblem({ name, pattern }, givenValue(values, name));
      if (problem) throw new Error(problem);
      return givenValue(values, name);
    }),
  );
}

/** Whether a percent-encoded path is the route, with its variables filled in. */
export function isFilledRoute(route: string, path: string): boolean {
  const literal = (text = "") => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  // A split gives text, name, pattern, text, and so on.
  const source = route
    .split(VARIABLE)
    .map((part, index) => [literal(part), "", `(?:${part ?? "[^/]+"})`][index % 3])
    .join("");
  try {
    return compile(source)?.test(decodeURIComponent(path)) ?? false;
  } catch {
    return false;
  }
}
