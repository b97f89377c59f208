// Who is working, and why: what a store records with each change.

import { el } from "./elements.js";

const QUESTION = "Your name, which is recorded with your decisions and corrections:";

const ownName = () => localStorage.getItem("steward") || null;

function askForName() {
  sessionStorage.setItem("asked", "yes");
  const name = prompt(QUESTION, ownName() ?? "");
  if (name !== null) localStorage.setItem("steward", name.trim());
}

/** For a change that is being made now. It asks for a name once, unless the token has one. */
export function signature({ kind, caller }) {
  if (kind !== "store") return {};
  if (!caller.name && !ownName() && !sessionStorage.getItem("asked")) askForName();
  return { by: ownName(), reason: document.getElementById("reason")?.value.trim() || null };
}

export function showSteward(summary) {
  const { kind, caller } = summary;
  const change = () => {
    askForName();
    showSteward(summary);
  };
  const content = caller.name ? `${caller.name} (${caller.role})` : ownName() && el("button", { title: "Change your name", click: change }, ownName());
  document.getElementById("steward").replaceChildren(kind === "store" && content ? content : "");
}

/** It is in a form, so that its letters are not taken for shortcuts. */
export function reasonField({ kind, caller }) {
  const leave = (event) => {
    event.preventDefault();
    document.activeElement.blur();
  };
  const input = el("input", { id: "reason", "aria-label": "Reason", placeholder: "Reason (optional)", autocomplete: "off", maxlength: 2000 });
  return kind === "store" && caller.role !== "read-only" && el("form", { class: "reason", submit: leave }, input);
}

/** Who made a change and why, where that is known. */
export const signedBy = ({ by, reason }) => (by || reason) && el("div", { class: "quiet" },
  by && ["By ", el("bdi", {}, by)], by && reason && ": ", reason && el("q", {}, el("bdi", {}, reason)));
