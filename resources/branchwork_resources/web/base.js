// How every served page calls its server. A failure is thrown as one sentence that the page can show.

/** A network failure in words. The page's own abort stays as it is. */
const failing = (message) => (error) => {
  throw error.name === "AbortError" ? error : new Error(message);
};

/** `body` is sent as JSON, or as text if it is a file. A refusal is thrown with its `status`. */
export async function request(method, url, body, signal) {
  const json = body !== undefined && !(body instanceof Blob);
  const headers = { "Content-Type": json ? "application/json" : "text/plain" };
  const response = await fetch(url, { method, headers, signal, body: json ? JSON.stringify(body) : body })
    .catch(failing("The server does not answer. Start `branchwork serve`, then try again."));
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server failed (${response.status}); see its log.`), { status: response.status });
}

/** Each line of a streamed reply as it arrives. A line with an `error` is thrown. */
export async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch(failing("The server stopped before it had finished; try again."));
  for (let chunk, rest = ""; !(chunk = await read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if (line.error) throw new Error(line.error);
      yield line;
    }
  }
}
