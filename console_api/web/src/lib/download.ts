/** Has the browser save data as a file. */

export function saveFile(content: Blob, filename: string) {
  // Never the type that the content claims: a page of a function's must not open in the console's origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
