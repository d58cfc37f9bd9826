/** Text inputs and selects, bare or with a label, a hint and an error. */

import type { ComponentChildren, ComponentProps } from "preact";
import { useId } from "preact/hooks";

interface LabelProps {
  label: string;
  hint?: ComponentChildren;
  problem?: string;
}

interface ValueProps {
  value: string;
  onValue: (value: string) => void;
}

export type Option<T extends string = string> = readonly [value: T, label: string];

type NativeProps<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "value" | "label">;

/** Everything typed here is a name, a path or code, which a phone's keyboard must not correct. */
const RAW_TEXT = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

export function Input({ onValue, mono, ...rest }: ValueProps & NativeProps<"input"> & { mono?: boolean }) {
  const props = { ...RAW_TEXT, ...rest } as ComponentProps<"input">;
  return (
    <input class={mono ? "input mono" : "input"} onInput={(event) => onValue(event.currentTarget.value)} {...props} />
  );
}

export function TextArea({ onValue, ...rest }: ValueProps & NativeProps<"textarea">) {
  return (
    <textarea class="input mono" {...RAW_TEXT} onInput={(event) => onValue(event.currentTarget.value)} {...rest} />
  );
}

type SelectProps = ValueProps & NativeProps<"select"> & { options: readonly Option[] };

export function Select({ onValue, options, ...rest }: SelectProps) {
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

interface AriaProps {
  id: string;
  "aria-describedby": string | undefined;
  "aria-invalid": boolean | undefined;
}

function Field({ label, hint, problem, control }: LabelProps & { control: (aria: AriaProps) => ComponentChildren }) {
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

export function TextField({ label, hint, problem, ...rest }: LabelProps & ComponentProps<typeof Input>) {
  return <Field {...{ label, hint, problem }} control={(aria) => <Input {...aria} {...rest} />} />;
}

export function TextAreaField({ label, hint, problem, ...rest }: LabelProps & ComponentProps<typeof TextArea>) {
  return <Field {...{ label, hint, problem }} control={(aria) => <TextArea {...aria} {...rest} />} />;
}

export function SelectField({ label, hint, ...rest }: LabelProps & SelectProps) {
  return <Field {...{ label, hint }} control={(aria) => <Select class="input" {...aria} {...rest} />} />;
}
