// Calls to our own API, with the page's session.

export class ApiError extends Error {
  // `status` is 0 when the server was not reached.
  constructor(status, message, body = {}) {
    super(message);
    this.status = status;
    this.body = body;
  }

  get signedOut() {
    return this.status === 401;
  }

  get worthRetrying() {
    return this.status === 0 || this.status >= 500;
  }
}

// The cookie first: signing in again in another tab replaces the token that the page came with.
export const csrfToken = () =>
  document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.body.dataset.csrf;

// Each call says how long the person has been away, so that polling keeps no sign-in alive.
let lastInput = Date.now();
for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
  window.addEventListener(type, () => (lastInput = Date.now()), { capture: true, passive: true });
}

export const idleSeconds = () => Math.max(Math.floor((Date.now() - lastInput) / 1000), 0);

export async function send(method, url, { headers, ...options } = {}) {
  let response;
  try {
    response = await fetch(url, {
      method,
      headers: {
        "X-Institution": document.body.dataset.institution,
        "X-Member": document.body.dataset.member,
        "X-CSRFToken": csrfToken(),
        "X-Idle-Seconds": idleSeconds(),
        ...headers,
      },
      ...options,
    });
  } catch {
    throw new ApiError(0, "The server cannot be reached.");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const fallback = `The server answered with error ${response.status}.`;
  throw new ApiError(response.status, body.detail ?? fallback, body);
}

export async function api(method, path, data, { headers, ...options } = {}) {
  const response = await send(method, `/api/v1/${path}`, {
    headers: { "Content-Type": "application/json", ...headers },
    body: data === undefined ? undefined : JSON.stringify(data),
    signal: AbortSignal.timeout(30_000),
    ...options,
  });
  return response.status === 204 ? null : response.json();
}

// As `api`, for what a person's click or key asks for. Until it is answered, the same request
// carries the same key, and so the server acts on it once.
let unanswered;

export async function act(method, path, data) {
  const request = JSON.stringify([method, path, data]);
  if (unanswered?.request !== request) unanswered = { request, key: crypto.randomUUID() };
  try {
    const answer = await api(method, path, data, { headers: { "X-Form-Key": unanswered.key } });
    unanswered = undefined;
    return answer;
  } catch (error) {
    if (!error.worthRetrying) unanswered = undefined;
    throw error;
  }
}
