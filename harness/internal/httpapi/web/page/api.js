// The page is an ordinary client of the API.

/** dir is the folder whose fleet and events are shown; empty is the server's own. */
export const client = { token: "", dir: "", onRefused() {} };

export async function send(method, path, body, bearer = client.token) {
  const response = await request(path, { method, body: body && JSON.stringify(body) }, bearer);
  return response.json();
}

async function request(path, options, bearer) {
  let response;
  try {
    response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${bearer}` } });
  } catch (cause) {
    throw Object.assign(new Error("the server does not answer", { cause }), { code: "offline", hint: "is `harness serve` running?" });
  }
  if (response.ok) return response;
  const failure = await response.json();
  if (failure.code === "bad_token") client.onRefused();
  throw Object.assign(new Error(), failure);
}

export const inFolder = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, dir: client.dir })}`;

/**
 * Follows the folder's events until signal aborts, resuming after a break.
 * EventSource is of no use here, as it cannot send the token.
 */
export async function follow(signal, { onOpen, onEvent, onBreak }) {
  let after = "";
  while (!signal.aborted) {
    let failure;
    try {
      const response = await request(inFolder("/v1/events", { after }), { signal }, client.token);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      onOpen();
      for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop();
        for (const line of lines) {
          if (line.startsWith("id: ")) after = line.slice(4);
          if (line.startsWith("data: ")) onEvent(JSON.parse(line.slice(6)));
        }
      }
    } catch (error) {
      failure = error;
    }
    if (signal.aborted) return;
    onBreak(failure);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
