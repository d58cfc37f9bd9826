import type { ComponentChildren, ComponentProps } from "preact";
import { useId } from "preact/hooks";

interface Described {
  label: string;
  hint?: ComponentChildren;
  problem?: string;
}

interface Bound {
  value: string;
  onValue: (value: string) => void;
}

export type Option<T extends string = string> = readonly [value: T, label: string];

type Own<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "value" | "label">;

/** Everything typed here is a name, a path or code, which a phone's keyboard must not correct. */
const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

export function Input({ onValue, mono, ...rest }: Bound & Own<"input"> & { mono?: boolean }) {
  const props = { ...VERBATIM, ...rest } as ComponentProps<"input">;
  return (
    <input class={mono ? "input mono" : "input"} onInput={(event) => onValue(event.currentTarget.value)} {...props} />
  );
}

export function TextArea({ onValue, ...rest }: Bound & Own<"textarea">) {
  return (
    <textarea class="input mono" {...VERBATIM} onInput={(event) => onValue(event.currentTarget.value)} {...rest} />
  );
}

export function Select({ onValue, options, ...rest }: Bound & Own<"select"> & { options: readonly Option[] }) {
  return (
    <select class="input fit" onChange={(event) => onValue(event.currentTarget.value)} {...rest}>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export const asOptions = (values: readonly string[]) => values.map((value): Option => [value, value]);

interface Wiring {
  id: string;
  "aria-describedby": string | undefined;
  "aria-invalid": boolean | undefined;
}

function Field({ label, hint, problem, control }: Described & { control: (wiring: Wiring) => ComponentChildren }) {
  const id = useId();
  const note = problem || hint;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({ id, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": problem ? true : undefined })}
      {note && (
        <p id={`${id}-note`} class={problem ? "text-bad" : "muted"}>
          {note}
        </p>
      )}
    </div>
  );
}

export function TextField({ label, hint, problem, ...rest }: Described & ComponentProps<typeof Input>) {
  return <Field {...{ label, hint, problem }} control={(wiring) => <Input {...wiring} {...rest} />} />;
}

export function TextAreaField({ label, hint, problem, ...rest }: Described & ComponentProps<typeof TextArea>) {
  return <Field {...{ label, hint, problem }} control={(wiring) => <TextArea {...wiring} {...rest} />} />;
}

export function SelectField({ label, hint, ...rest }: Described & ComponentProps<typeof Select>) {
  return <Field {...{ label, hint }} control={(wiring) => <Select class="input" {...wiring} {...rest} />} />;
}
