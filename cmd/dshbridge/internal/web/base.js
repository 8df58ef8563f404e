// What every page's script begins with: the tab's login, and calls to the server.

// sessionStorage belongs to this tab and this port, and outlasts a reload.
if (document.body.dataset.key) sessionStorage.setItem('key', document.body.dataset.key)
const cameByLink = location.search !== ''
history.replaceState(null, '', location.pathname + location.hash)

/** The server does not let this tab in. */
class Locked extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message)
    this.status = status
  }
}

/** The server has answered with an error. */
class Refused extends Error {
  /** @param {string} message @param {unknown} detail */
  constructor(message, detail) {
    super(message)
    this.detail = detail
  }
}

/** No whole answer came, so the server may or may not have done what it was asked. */
class NoAnswer extends Error {}

/**
 * Calls one of the page's routes: a POST if there is a body.
 * @param {string} name
 * @param {string | undefined} body
 * @param {Record<string, string>} headers
 * @param {number} seconds How long to wait, since a frozen server neither answers nor fails.
 */
async function call(name, body, headers, seconds) {
  let response
  let result
  try {
    response = await fetch(`${location.pathname.replace(/\/$/, '')}/${name}`, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { 'X-Page-Key': sessionStorage.getItem('key') ?? '', ...headers },
      body,
      signal: AbortSignal.timeout(seconds * 1000),
    })
    result = await response.json()
  } catch {
    throw new NoAnswer('The server does not answer. Is dshbridge still running?')
  }
  if (response.status === 401 || response.status === 503) throw new Locked(response.status, result.error)
  if (!response.ok) throw new Refused(result.error, result.detail)
  return result
}

/** A token as it was typed. fetch throws on text that is unfit for a header; encoded, it is merely a wrong token. @param {string} typed */
const headerToken = typed => typed.trim().replace(/[^!-~]+/g, encodeURIComponent)

/** @param {string} id */
const element = id => /** @type {HTMLElement} */ (document.getElementById(id))

/** @param {string} id @param {string} text @param {'good' | 'bad' | ''} [tone] */
function show(id, text, tone) {
  // The same text again would end a selection, and be read aloud again.
  if (element(id).textContent !== text) element(id).textContent = text
  if (tone === undefined) return
  for (const name of ['good', 'bad']) element(id).classList.toggle(name, name === tone)
}

/** @param {unknown} error */
const reason = error => error instanceof Error ? error.message : String(error)

/**
 * Runs refresh, one run at a time, every few seconds while the tab is visible and when it comes back.
 * @param {() => Promise<void>} refresh
 * @param {number} seconds
 */
function keepFresh(refresh, seconds) {
  let running = false
  const run = () => {
    if (running || document.hidden) return
    running = true
    refresh().finally(() => { running = false })
  }
  setInterval(run, seconds * 1000)
  document.addEventListener('visibilitychange', run)
}

