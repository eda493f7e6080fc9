// One row of a conversation. A snapshot has only the start of each body; the rest
// is fetched when it is looked at.
import { send } from "./api.js";
import { renderCard } from "./card.js";
import { button, count, el, fill, problem, size, warn, whenSeen } from "./dom.js";
import { markdown } from "./markdown.js";

const eager = 100e3; // bytes that are fetched without being asked for
const stops = { interrupted: "Interrupted", max_steps: "Stopped at the step limit", max_cost: "Stopped at the cost limit", refused: "The model refused" };

/** Returns {node}, with onProgress for a call and close for a card. */
export function renderItem(item, context) {
  switch (item.kind) {
    case "user":
      return message(item, context, el("div.user", { title: item.model }), (text) => [text, item.images > 0 && el("div.soft", {}, count(item.images, "image"))]);
    case "assistant":
      return message(item, context, el("div.assistant"), markdown);
    case "call":
      return call(item, context);
    case "end":
      return { node: end(item) };
    default:
      return aside(item, context);
  }
}

function message(item, { path }, node, format) {
  const whole = async () => fill(node, format((await send("GET", path)).text));
  fill(node, format(item.text), item.cut && el("div", {}, button(`Show all ${size(item.size)}`, whole, "quiet")));
  if (item.cut && item.size < eager) whenSeen(node, () => whole().catch(warn));
  return { node };
}

function aside(item, context) {
  const label = item.kind === "host" ? "A note from harness to the model" : `The history was changed: ${item.kind}`;
  return { node: el("details.aside", {}, el("summary", {}, label), message(item, context, el("pre"), (text) => text).node) };
}

function end({ text, time, end: { stop, usage } }) {
  if (stop === "error") return problem({ level: "error", message: text });
  const tokens = usage.input_tokens + usage.output_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
  const clock = new Date(time).toLocaleTimeString([], { timeStyle: "short" });
  const facts = [stops[stop], clock, tokens && count(tokens, "token"), usage.cost_usd && `$${usage.cost_usd.toFixed(4)}`];
  return el("div.end", {}, facts.filter(Boolean).join(" · "));
}

function call(item, context) {
  const c = item.call, refused = c.verdict?.allowed === false;
  const [style, words] = context.running ? ["busy", ""] : !c.ended ? ["warn", "no result"] : refused ? ["bad", "refused"] : c.is_error ? ["bad", "failed"] : ["good", ""];
  const state = el("span.soft", {}, words || (item.cut && size(item.size))), more = el("div.more");
  const details = el("details", {},
    el("summary", {},
      el("div.row", {}, el(`span.dot.${style}`), el("span.clip", { title: c.summary }, c.summary), state),
      item.text && el(`div.preview.clip.${c.is_error ? "bad" : ""}`, {}, refused ? item.text.split("\n")[0] : item.text)),
    more);
  const whole = async () => fill(more, verdict(c.verdict), body(await send("GET", context.path)));
  details.addEventListener("toggle", () => {
    fill(more, verdict(c.verdict), item.text && el("pre", {}, item.text));
    if (item.size < eager) whole().catch(warn);
    else more.append(button(`Show all ${size(item.size)}`, whole));
  }, { once: true });
  const card = c.card && renderCard(context);
  return {
    node: el(`div.call.${c.parent ? "inner" : ""}`, {}, details, card?.node),
    close: card?.close,
    onProgress({ progress, total, message }) {
      state.textContent = (message ?? "").slice(0, 60) || (total ? `${Math.round((100 * progress) / total)}%` : progress);
    },
  };
}

function verdict(v) {
  return v && el("div.soft", {}, `${v.allowed ? "Allowed" : "Refused"} by ${v.by || "harness"}${v.reason ? `: ${v.reason}` : ""}`);
}

function body({ arguments: input, result }) {
  const json = (value) => el("pre", {}, JSON.stringify(value, null, 2));
  const parts = (result?.content ?? []).map((part) =>
    part.type === "image" && /^image\/(png|jpeg|gif|webp)$/.test(part.mimeType)
      ? el("img", { src: `data:${part.mimeType};base64,${part.data}`, alt: "An image in the result" })
      : el("pre", {}, part.text ?? part.resource?.text ?? `[${part.type} ${part.uri ?? part.resource?.uri ?? part.mimeType ?? ""}]`));
  if (!parts.length && result?.structuredContent) parts.push(json(result.structuredContent));
  return [el("div.soft", {}, "Arguments"), json(input), parts.length > 0 && el("div.soft", {}, "Result"), ...parts];
}
