// Sets up a script's globals. The host's functions are print(text), call(name,
// json), which returns a promise, and finish(failure), which takes "" for success.
(print, call, finish) => {
  const stringify = JSON.stringify;
  const plain = (_, v) =>
    typeof v === "bigint" ? v.toString()
    : v instanceof Error ? String(v)
    : v instanceof Map ? Object.fromEntries(v)
    : v instanceof Set ? [...v]
    : v instanceof Promise ? "[a promise: await it]"
    : v;
  const show = (v) => {
    if (typeof v !== "object" || v === null || v instanceof Error) return String(v);
    try {
      return stringify(v, plain);
    } catch (e) {
      return `[not printable as JSON: ${e.message}]`;
    }
  };
  const log = (...values) => print(values.map(show).join(" ") + "\n");
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  // Any name is passed on, so that the host's present snapshot decides what exists.
  globalThis.tools = new Proxy({}, {
    get: (_, name) => typeof name !== "string" || name === "then" || name === "toJSON" ? undefined : async (args = {}) => {
      const answer = await call(name, stringify(args) ?? "null");
      if (answer.failed) throw new Error(`${name}: ${answer.text}`);
      return answer.json ? JSON.parse(answer.json) : answer.text;
    },
  });

  const describe = (e) => {
    const line = /script:(\d+)/.exec(e?.stack);
    return `uncaught ${show(e)}${line ? ` (line ${line[1]})` : ""}`;
  };
  const run = (script) => script().then((value) => {
    if (value !== undefined) log(value);
    finish("");
  }, (e) => finish(describe(e)));
  return { run, describe };
}
