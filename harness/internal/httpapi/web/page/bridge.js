// The host's end of MCP Apps (2026-01-26): JSON-RPC over postMessage, through the sandbox proxy.

const maxPending = 16; // of a view's requests
const teardownTime = 300; // ms

export class Bridge {
  #frame;
  #origin;
  #handlers;
  #initialized = false;
  #pending = 0;
  #tornDown;
  #listening = new AbortController();

  /** resource is what the proxy loads; handlers has a function for each method that the view may use. */
  constructor(frame, resource, handlers) {
    this.#frame = frame;
    this.#origin = new URL(frame.src).origin;
    this.#handlers = new Map(Object.entries(handlers));
    this.#handlers.set("ui/notifications/sandbox-proxy-ready", () => this.#post({ method: "ui/notifications/sandbox-resource-ready", params: resource }));
    addEventListener("message", ({ source, origin, data }) => {
      if (source === frame.contentWindow && origin === this.#origin && data?.jsonrpc === "2.0") this.#receive(data);
    }, { signal: this.#listening.signal });
  }

  /** A view gets no notification before it says that it is ready. */
  notify(method, params) {
    if (this.#initialized) this.#post({ method, params });
  }

  /** Gives the view a moment to wind up. The frame may be removed after it. */
  async close() {
    if (this.#initialized) {
      this.#initialized = false;
      await new Promise((resolve) => {
        this.#tornDown = resolve;
        this.#post({ id: "teardown", method: "ui/resource-teardown", params: {} });
        setTimeout(resolve, teardownTime);
      });
    }
    this.#listening.abort();
  }

  #post(message) {
    this.#frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, this.#origin);
  }

  async #receive({ id, method, params }) {
    if (method === undefined) return id === "teardown" && this.#tornDown?.();
    this.#initialized ||= method === "ui/notifications/initialized";
    const handler = this.#handlers.get(method);
    const answer = (body) => id !== undefined && this.#post({ id, ...body });
    if (!handler) return answer({ error: { code: -32601, message: `the host has no method ${method}` } });
    if (id !== undefined && this.#pending >= maxPending) return answer({ error: { code: -32000, message: `${maxPending} requests are already under way` } });
    this.#pending++;
    try {
      answer({ result: (await handler(params ?? {})) ?? {} });
    } catch (error) {
      answer({ error: { code: -32000, message: error.message, data: { code: error.code } } });
    } finally {
      this.#pending--;
    }
  }
}
