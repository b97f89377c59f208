// The elements and the words that the views share.

/** A table of more columns than this shows the telling ones first. */
const WIDE = 12;

/** Makes an element. A string among the children becomes text, and never markup. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const idOf = ({ source, key }) => ({ source, key });
export const nameOf = ({ source, key }) => `${source}:${key}`;
export const pairName = (pair) => pair.map(nameOf).join(" and ");
/** Names two records, whichever comes first. */
export const pairKey = (pair) => JSON.stringify(pair.map(({ source, key }) => [source, key]).sort());
export const entityUrl = (record) => `#/entity?${new URLSearchParams(idOf(record))}`;
export const idUrl = (id) => `#/entity?${new URLSearchParams({ id })}`;
export const entityLink = (id) => el("a", { href: idUrl(id) }, `Entity ${id}`);
export const recordLink = (record) => el("a", { href: entityUrl(record) }, nameOf(record));
export const heading = (text) => el("h1", { tabindex: -1 }, text);
export const missing = () => el("span", { class: "missing" }, "missing");

export function scoreText(score) {
  if (score > 0.999 && score < 1) return "over 0.999";
  return score > 0 && score < 0.001 ? "under 0.001" : score.toLocaleString("en", { maximumFractionDigits: 3 });
}

/** Each value keeps its own direction, so that a name from right to left does not turn the digits after it. */
export const valueList = (values) => values.map((value, place) => [place > 0 && " · ", el("bdi", {}, value)]);

export const valuesOf = ({ key, cells, label }) => label ?? cells.map(([, value]) => value).filter((value) => value && value !== key);

/** `cells` start with their names, and `columns` are those of the records, the telling ones first. */
export function tellingFirst(cells, columns) {
  return cells.length > WIDE ? cells.toSorted(([a], [b]) => columns.indexOf(a) - columns.indexOf(b)) : cells;
}

export function emptyState(title, ...content) {
  return el("section", { class: "card empty" }, heading(title), content);
}

export function timeOf(at) {
  const text = new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return el("time", { datetime: at }, text);
}

/** A button that each of `keys` presses too. */
export function keyButton(label, keys, click, disabled = false) {
  return el("button", { id: label.toLowerCase(), "aria-keyshortcuts": keys, click, disabled },
    label, el("kbd", { "aria-hidden": true }, keys[0]));
}

export const undoButton = (page) => keyButton("Undo", "U", () => page.act(() => page.work.undoLast()), !page.work.canUndo);

/** The server's messages are written for a terminal: in lower case, with code in backticks. */
export const sentence = (text) => text
  .replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
  .replace(/[^.?!]$/, "$&.")
  .split(/`([^`]+)`/)
  .map((part, place) => (place % 2 ? el("code", {}, part) : part));
