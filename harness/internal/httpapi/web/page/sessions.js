// The list of sessions.
import { inFolder, send } from "./api.js";
import { $, coalesced, el, fill, problem } from "./dom.js";

const changes = ["session_changed", "turn_started", "turn_ended", "question", "question_closed"];
const states = { running: ["busy", "working"], waiting: ["warn", "needs you"] };
let listed = { sessions: [], problems: [] }, selected;

export const refresh = coalesced(async () => {
  listed = await send("GET", inFolder("/v1/sessions", { archived: $("show-archived").checked }));
  render();
});

export function onEvent({ type }) {
  if (changes.includes(type)) refresh();
}

export function select(id) {
  selected = id;
  render();
}

function render() {
  const none = !listed.sessions.length && el("p.soft", {}, "No sessions in this project yet.");
  fill($("sessions"), listed.sessions.map(row), none, listed.problems.map(problem));
}

function row(session) {
  const [style, state] = states[session.state] ?? [];
  return el("a.session", { href: `#session=${session.id}`, ariaCurrent: session.id === selected ? "page" : null },
    el("div.clip", {}, session.title || "Empty session"),
    el("div.row.soft", {}, state && el(`span.dot.${style}`), state ?? ago(session.updated), session.archived && " · archived"));
}

function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60e3);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString();
}

$("show-archived").onchange = refresh;
$("new-session").onclick = () => {
  location.hash = "";
  $("side").classList.remove("open");
  $("prompt").focus();
};
// Other processes' sessions send no events here.
addEventListener("focus", () => $("app").hidden || refresh());
