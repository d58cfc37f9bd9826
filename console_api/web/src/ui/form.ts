/** Helpers that connect a form to a component's state. */

/** A submit handler that runs `action` instead of letting the browser load a page. */
export const handleSubmit = (action?: () => unknown) => (event: Event) => {
  event.preventDefault();
  action?.();
};

/** Gives the `value` and `onValue` props that connect an input to one key of a state object. */
export const bindFields =
  <K extends string>(fields: Record<K, string>, setFields: (fields: Record<K, string>) => void) =>
  (key: K) => ({ value: fields[key], onValue: (value: string) => setFields({ ...fields, [key]: value }) });
