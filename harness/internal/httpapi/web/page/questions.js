// Approvals, and servers' questions.
import { send } from "./api.js";
import { busy, button, commands, el, link } from "./dom.js";

export function renderQuestion({ id, approval, elicitation }) {
  const answer = (body) => send("POST", `/v1/questions/${id}`, body);
  return approval ? approve(approval, answer) : elicit(elicitation, answer);
}

function approve({ summary, diff, reason, rules }, answer) {
  const choice = (label, consent, style) => Object.assign(button(label, () => answer({ consent }), style), { value: consent });
  const line = (text) => el(`div.${{ "+": "good", "-": "bad" }[text[0]] ?? ""}`, {}, text || " ");
  return el("div.question", {},
    el("strong", {}, "Allow this call?"),
    el("pre", {}, summary),
    diff && el("pre", {}, diff.trimEnd().split("\n").map(line)),
    el("div.hint", {}, commands(reason)),
    el("div.row", {},
      choice("Allow once", "once", "primary"),
      rules.length > 0 && [choice("For this session", "session"), choice("Always", "always")],
      choice("Deny", "deny")),
    rules.length > 0 && el("div.hint", {}, "“For this session” and “Always” add the rule ", rules.flatMap((rule) => [el("code", {}, rule), " "])));
}

function elicit({ server, message, schema, url }, answer) {
  const fields = Object.entries(schema?.properties ?? {}).map(([name, property]) => field(name, property, schema.required?.includes(name)));
  const accept = el("button.primary", {}, url ? "I have done it" : "Send");
  const form = el("form.question", {},
    el("strong", {}, `${server} asks`),
    el("p", {}, message),
    url && (link(url, url) ?? el("code", {}, url)),
    fields.map((f) => f.node),
    el("div.row", {}, accept, button("Decline", () => answer({ action: "decline" }))));
  form.onsubmit = (event) => {
    event.preventDefault();
    busy(accept, () => answer({ action: "accept", content: url ? undefined : Object.fromEntries(fields.map((f) => [f.name, f.value()])) }));
  };
  return form;
}

/** MCP's forms are flat: a string, number or boolean, or one or several of a list. */
function field(name, property, required = false) {
  const { type, format } = property, multiple = type === "array", from = multiple ? property.items ?? {} : property;
  const options = from.oneOf ?? from.anyOf ?? from.enum?.map((value, i) => ({ const: value, title: from.enumNames?.[i] }));
  let input, value;
  if (options) {
    const preset = [property.default].flat();
    input = el("select", { multiple, required }, !multiple && el("option"),
      options.map((o, i) => el("option", { value: i, selected: preset.includes(o.const) }, String(o.title ?? o.const))));
    const chosen = () => [...input.selectedOptions].filter((o) => o.value).map((o) => options[o.value].const);
    value = () => (multiple ? chosen() : chosen()[0]);
  } else if (type === "boolean") {
    input = el("input", { type: "checkbox", checked: property.default === true });
    value = () => input.checked;
  } else {
    const numeric = type === "number" || type === "integer";
    input = el("input", { type: numeric ? "number" : { email: "email", uri: "url", date: "date" }[format] ?? "text", required, value: property.default ?? "" });
    const limits = { min: property.minimum, max: property.maximum, minlength: property.minLength, maxlength: property.maxLength, step: type === "number" ? "any" : undefined };
    for (const [limit, n] of Object.entries(limits)) if (n !== undefined) input.setAttribute(limit, n);
    value = () => (input.value === "" ? undefined : numeric ? input.valueAsNumber : input.value);
  }
  return { name, value, node: el("label", {}, String(property.title ?? name), input, property.description && el("span.hint", {}, String(property.description))) };
}
