// What only a store can do to an entity: correcting its golden values, and erasing it.

import * as api from "./api.js";
import { count, el, emptyState, heading, idUrl, nameOf, timeOf } from "./elements.js";
import { reasonField, signature } from "./steward.js";

/** The buttons beside a golden value. The first turns `cell` into a form. */
export function correctionButtons(page, entity, column, value, cell) {
  const id = entity.entity_id;
  const run = (request, report) => page.act(async () => {
    await request(signature(page.summary));
    return report;
  });
  const edit = () => {
    const input = el("input", { "aria-label": `New value of ${column}`, value: value ?? "", autocomplete: "off" });
    const save = (event) => {
      event.preventDefault();
      run((signed) => api.correct(id, column, input.value, signed), `Corrected ${column}.`);
    };
    const cancel = el("button", { type: "button", click: () => page.act(() => null) }, "Cancel");
    cell.replaceChildren(el("form", { class: "correct", submit: save }, input, el("button", { class: "primary" }, "Save"), cancel));
    input.focus();
    input.select();
  };
  const remove = () => run((signed) => api.uncorrect(id, column, signed), `The rules choose ${column} again.`);
  return el("div", { class: "actions" },
    el("button", { "aria-label": `Correct ${column}`, click: edit }, "Correct"),
    entity.corrections.some((correction) => correction.column === column) &&
      el("button", { "aria-label": `Take back the correction of ${column}`, click: remove }, "Take back"));
}

/** The receipts of this tab, which the store does not keep. */
const receipts = new Map();

export async function eraseView(page, parameters) {
  const id = parameters.get("id") ?? "";
  if (receipts.has(id)) return receiptView(page, receipts.get(id));
  const { receipt } = await api.erase(id, {}, true);
  const erase = () => page.act(async () => {
    receipts.set(id, await api.erase(id, signature(page.summary), false));
    return `Erased entity ${receipt.entity_id}.`;
  }, "Erasing…");
  return [
    el("div", { class: "title" }, heading(`Erase entity ${receipt.entity_id}?`)),
    el("p", { class: "lead" }, `This removes ${extent(receipt)} for good, and later files cannot bring these keys back:`),
    el("p", { class: "lead" }, receipt.records.map(nameOf).join(", ")),
    reasonField(page.summary),
    el("div", { class: "actions" },
      el("button", { class: "danger", click: erase }, "Erase for good"),
      el("button", { click: () => (location.hash = idUrl(id)) }, "Cancel")),
  ];
}

const extent = ({ records, corrections, decisions }) =>
  `${count(records.length, "record")}, ${count(corrections, "correction")} and ${count(decisions, "decision")}`;

function receiptView(page, { receipt, warnings }) {
  const lift = (record) => () => page.act(async () => {
    await api.lift(nameOf(record));
    return `A later file may bring ${nameOf(record)} back.`;
  });
  return emptyState(`Entity ${receipt.entity_id} is erased`,
    el("p", {}, `The store has removed ${extent(receipt)}, on `, timeOf(receipt.at), ". Keep this receipt, since it is shown only here."),
    warnings.map(({ text }) => el("p", {}, el("b", {}, "Warning: "), text)),
    el("pre", { class: "receipt" }, JSON.stringify(receipt, null, 2)),
    el("div", { class: "buttons" }, receipt.records.slice(0, 8).map((record) => el("button", { click: lift(record) }, `Let ${nameOf(record)} in again`))));
}
