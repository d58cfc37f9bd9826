/** The page header, card and table that pages are built from. */

import type { ComponentChildren } from "preact";
import { useTitle } from "../lib/hooks";

interface HeadingProps {
  title: string;
  about?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHead({ title, about, children }: HeadingProps) {
  useTitle(title);
  return (
    <div class="page-head">
      <div class="grow">
        <h1>{title}</h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {children && <div class="row wrap">{children}</div>}
    </div>
  );
}

export function Card({ title, about, actions, children }: HeadingProps & { actions?: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <div class="grow">
          <h2>{title}</h2>
          {about && <p class="muted small">{about}</p>}
        </div>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** A column's title, with the class that its cells have. An untitled column holds the row's actions. */
type Column = string | readonly [title: string, className: string];

export function Table({ label, columns, children }: { label: string; columns: Column[]; children: ComponentChildren }) {
  return (
    <div class="table-scroll" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => {
              const [title, className] = typeof column === "string" ? [column] : column;
              return (
                <th key={title} scope="col" class={className}>
                  {title || <span class="visually-hidden">Actions</span>}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
