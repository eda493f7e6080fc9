// Text from people, models and servers only ever becomes a text node.

export const $ = (id) => document.getElementById(id);

/** el("p.soft", {title}, child...) makes an element. Children that are false or absent are left out. */
export function el(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return node;
}

/** A button that is disabled while its action runs, and reports that action's failure. */
export function button(label, action, style = "") {
  const node = el(`button.${style}`, { type: "button" }, label);
  node.onclick = () => busy(node, action);
  return node;
}

export async function busy(node, action) {
  node.disabled = true;
  try {
    await action();
  } catch (error) {
    warn(error);
  } finally {
    node.disabled = false;
  }
}

/** Shows a failure above the prompt box, until it is clicked. */
export function warn(error) {
  const node = problem({ level: "error", message: error.message, hint: error.hint });
  node.onclick = () => node.remove();
  fill($("alert"), node);
}

export function problem({ level, message, hint }) {
  return el(`div.problem.${level}`, {}, el("div", {}, commands(message)), hint && el("div.hint", {}, commands(hint)));
}

/** Our own messages put commands in backticks. */
export function commands(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", {}, part) : part));
}

/** Returns a function that runs task, or if that is running, once more after it. */
export function coalesced(task) {
  let running, again;
  return () => {
    again = true;
    return (running ??= (async () => {
      while (again) {
        again = false;
        await task().catch((error) => error.code === "offline" || warn(error));
      }
      running = undefined;
    })());
  };
}

/** Calls action once, when node comes near the screen. */
export function whenSeen(node, action) {
  const observer = new IntersectionObserver((entries) => {
    if (entries.some((entry) => entry.isIntersecting)) {
      observer.disconnect();
      action();
    }
  }, { root: $("scroller"), rootMargin: "400px" });
  observer.observe(node);
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const size = (bytes) => (bytes < 1e3 ? `${bytes} B` : bytes < 1e6 ? `${Math.round(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`);

/** Returns a link to a web page, or nothing for any other kind of URL. */
export function link(url, label, style = "") {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return undefined;
  return el(`a.${style}`, { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, label);
}
