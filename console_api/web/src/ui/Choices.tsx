/** Groups of radio buttons and of checkboxes. */

import { useId } from "preact/hooks";
import type { Option } from "./Field";

interface Props<T extends string> {
  label: string;
  options: readonly Option<T>[];
  value: T;
  onValue: (value: T) => void;
  look?: "segmented" | "chips";
}

export function RadioGroup<T extends string>({ label, options, value, onValue, look = "segmented" }: Props<T>) {
  const group = useId();
  return (
    <div class={look} role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option} class="choice">
          <input type="radio" name={group} checked={option === value} onChange={() => onValue(option)} />
          {text}
        </label>
      ))}
    </div>
  );
}

interface CheckboxProps {
  label: string;
  options: readonly string[];
  values: readonly string[];
  onValues: (values: string[]) => void;
}

/** Checkboxes of which at least one stays ticked. */
export function CheckboxGroup({ label, options, values, onValues }: CheckboxProps) {
  const all = [...new Set([...options, ...values])];
  const toggle = (option: string) => {
    const next = all.filter((each) => values.includes(each) !== (each === option));
    onValues(next.length ? next : [...values]);
  };
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="chips">
        {all.map((option) => (
          <label key={option} class="choice">
            <input type="checkbox" checked={values.includes(option)} onChange={() => toggle(option)} />
            {option}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
