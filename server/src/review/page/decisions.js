// The decisions that have been made, and taking them back.

import * as api from "./api.js";
import { count, el, emptyState, heading, pairName, recordLink, timeOf, valueList } from "./elements.js";
import { signedBy } from "./steward.js";

export async function decisionsView(page) {
  const { actions } = await api.decisions();
  if (actions.length === 0) {
    return emptyState("No decisions yet", el("p", {}, "Each answer will be listed here, where it can be undone."));
  }
  const total = Math.max(page.summary.decided, actions.length);
  const extent = total > actions.length ? `The latest ${actions.length} of ` : "";
  return [
    el("div", { class: "title" }, heading("Decisions"), el("p", {}, extent, count(total, "decision"))),
    decisionList(page, actions),
  ];
}

export function decisionList(page, actions) {
  const line = (record, more) => el("div", {}, recordLink(record), " ", valueList(record.label), more);
  const item = (action) => {
    const { records, pairs, same, at } = action;
    const others = pairs.length > 1 && el("span", { class: "quiet" }, ` and ${count(pairs.length - 1, "more pair")}`);
    const undo = () => page.act(() => page.work.withdraw(action));
    return el("li", {},
      el("span", { class: same ? "tag same" : "tag different" }, same ? "Same" : "Different"),
      el("div", { class: "grow" }, line(records[0]), line(records[1], others), signedBy(action)),
      at && timeOf(at),
      el("button", { "aria-label": `Undo the decision on ${pairName(records)}`, click: undo }, "Undo"));
  };
  return el("ul", { class: "card rows decisions" }, actions.map(item));
}
