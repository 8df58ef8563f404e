/**
 * @typedef {object} State
 * @property {string} endpoint
 * @property {string} version
 * @property {string} program
 * @property {boolean} windows
 * @property {boolean} board Whether the server has one.
 * @property {string} token Empty when the server has no usable one.
 * @property {'set' | 'environment' | 'generated' | ''} source
 * @property {'environment' | 'generated' | ''} afterReset Whose token comes back. Empty if a new one is made.
 * @property {string} [tokenError]
 *
 * @typedef {{url: string, wire?: string, error?: string}} DSHState
 */

const SOURCES = {
  set: 'Set by you',
  environment: 'From DSH_MCP_TOKEN',
  generated: 'Generated at first use',
  '': 'None usable: clients get 503',
}
const EARLIER = { environment: 'The old token from DSH_MCP_TOKEN', generated: 'The old generated token' }
const ANSWER_SECONDS = 5
/** The server itself waits 10 seconds for DSH. */
const DSH_SECONDS = 12
const CHANGED = 'The token has changed. Give it to your clients.'
const MASK = '•'.repeat(26)
const NO_TOKEN = 'The server has no usable token, so only a link opens this page.'

/** The token that unlocked the page, if no link did. */
let bearer = ''
let revealed = false
/** A change was asked for, and no answer came. */
let mayHaveChanged = false
/** @type {State} */
let state
/** Requests for the state go one by one, so that an old answer never replaces a newer one. */
let lastRequest = Promise.resolve()

/** @param {string} id */
const control = id => /** @type {HTMLInputElement} */ (element(id))
const dialog = /** @type {HTMLDialogElement} */ (element('confirm'))
const authorization = () => ({ Authorization: `Bearer ${bearer}` })

/** Reads or changes the state, and shows it. @param {'state' | 'set' | 'rotate' | 'reset'} name @param {string} [body] */
function update(name, body) {
  const request = lastRequest.then(async () => {
    const next = await call(name, body, authorization(), ANSWER_SECONDS)
    if (state && next.token !== state.token) {
      show('message', mayHaveChanged ? CHANGED : 'The token was changed elsewhere. Give it to your clients.', '')
      mayHaveChanged = false
    }
    state = next
    if (bearer) bearer = state.token
    show('notice', '')
    render()
  })
  lastRequest = request.catch(() => {})
  return request
}

/** Says why a call from the open page failed. @param {unknown} error */
function explain(error) {
  if (!(error instanceof Locked)) return reason(error)
  if (bearer && mayHaveChanged && error.status === 401) return 'The token has changed, and this tab did not get the new one. `dshbridge token show` prints it.'
  if (bearer) return error.status === 503 ? NO_TOKEN : 'The token that unlocked this tab was changed elsewhere.'
  return 'This tab is logged out: the server was restarted, or an hour has passed.'
}

/** @param {string} message */
function lock(message) {
  element('locked').hidden = false
  element('open').hidden = true
  revealed = false
  show('message', '')
  show('unlock-message', message, 'bad')
}

/** @param {string} outcome @param {unknown} error */
function reportFailure(outcome, error) {
  const message = `${outcome}. ${explain(error).replace(/^./, first => first.toUpperCase())}`
  if (error instanceof Locked) lock(message)
  else show('message', message, 'bad')
}

/** Quotes for PowerShell, or in the way that sh and fish both read. @param {string} text */
function quote(text) {
  if (state.windows) return `'${text.replace(/['‘’]/g, '$&$&')}'`
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replace(/['\\]/g, "'\\$&'")}'`
}

/** The token goes by a pipe, since other users can read a program's arguments. @param {string} client @param {string} token */
function setupCommand(client, token) {
  const { hostname, port, pathname } = new URL(state.endpoint)
  const pipe = state.windows ? `${quote(token)} | &` : `printf %s ${quote(token)} |`
  const place = `--listen ${quote(`${hostname}:${port || 80}`)} --path ${quote(decodeURIComponent(pathname))}`
  return `${pipe} ${quote(state.program)} setup ${client} --http --token-stdin ${place}`
}

/** What the page offers to copy, by the id of its field. @type {Record<string, (token: string) => string>} */
const FIELDS = {
  token: token => token,
  endpoint: () => state.endpoint,
  claude: token => setupCommand('claude', token),
  codex: token => setupCommand('codex', token),
  header: token => `Authorization: Bearer ${token}`,
}

function render() {
  for (const [id, text] of Object.entries(FIELDS)) show(id, text(revealed || !state.token ? state.token : MASK))
  show('version', state.version)
  element('board').hidden = !state.board
  show('source', SOURCES[state.source], state.token ? '' : 'bad')
  show('token-error', state.tokenError ?? '')
  show('clients-error', state.token.includes('${') ? 'Most clients take the ${ in this token for a variable. Regenerate it.' : '')
  show('reveal', revealed ? 'Hide' : 'Show')
  control('reveal').disabled = control('copy-token').disabled = element('clients').hidden = !state.token
  element('reset').hidden = state.source !== 'set'
}

/** Keeps the page open on a failure, since the user may be typing. */
async function refresh() {
  if (element('open').hidden) return
  try {
    await update('state')
    /** @type {DSHState} */
    const dsh = await call('dsh', undefined, authorization(), DSH_SECONDS)
    show('dsh-url', dsh.url)
    show('dsh-error', dsh.error ?? '')
    show('dsh-state', dsh.error ? 'Not connected' : `Connected, ${dsh.wire} wire`, dsh.error ? 'bad' : 'good')
  } catch (error) {
    revealed = false
    render()
    show('notice', explain(error) + (error instanceof Locked ? ' Reload to unlock it.' : ''))
    show('dsh-error', '')
    show('dsh-state', 'Unknown', '')
  }
}

function checkDSH() {
  show('dsh-state', 'Checking…', '')
  return refresh()
}

/** @param {string} ifRefused */
async function unlock(ifRefused) {
  try {
    await update('state')
  } catch (error) {
    return lock(!(error instanceof Locked) ? reason(error) : error.status === 503 ? NO_TOKEN : ifRefused)
  }
  element('locked').hidden = true
  element('open').hidden = false
  await checkDSH()
}

/** @param {'set' | 'rotate' | 'reset'} action @param {string} [value] */
async function changeToken(action, value = '') {
  const earlier = action === 'reset' && state.afterReset
  try {
    await update(action, value)
  } catch (error) {
    mayHaveChanged = error instanceof NoAnswer
    return reportFailure(mayHaveChanged ? 'Unknown whether this took effect' : 'Not changed', error)
  }
  control('set-value').value = ''
  if (!state.token) show('message', '')
  else if (earlier) show('message', `${EARLIER[earlier]} works again.`, '')
  else show('message', CHANGED, 'good')
}

/** @param {'rotate' | 'reset'} action */
async function confirmChange(action) {
  try {
    await update('state') // The warning must be true now.
  } catch (error) {
    return reportFailure('Not changed', error)
  }
  if (!state.token) return changeToken(action) // No client can be locked out.
  const earlier = action === 'reset' && state.afterReset
  show('confirm-title', earlier ? 'Go back to the old token?' : 'Replace the token?')
  show('confirm-text', earlier
    ? `${EARLIER[earlier]} will work again, for anyone who has it. If it leaked, cancel and regenerate instead. The present token stops working.`
    : 'Clients that use the present token are locked out until you give them the new one.')
  show('confirm-yes', earlier ? 'Go back' : 'Replace')
  element('confirm-yes').onclick = () => {
    dialog.close()
    changeToken(action)
  }
  dialog.showModal()
}

/** Copies from the server's present state, which may be newer than the page's. @param {string} id */
async function copy(id) {
  try {
    await update('state')
    if (!state.token && id !== 'endpoint') throw new Error('The server has no usable token.')
    await navigator.clipboard.writeText(FIELDS[id](state.token))
    show(`copy-${id}`, 'Copied')
  } catch (error) {
    show(`copy-${id}`, 'Failed')
    reportFailure('Not copied', error)
  }
  setTimeout(() => show(`copy-${id}`, 'Copy'), 1500)
}

for (const id of Object.keys(FIELDS)) element(`copy-${id}`).onclick = () => copy(id)
element('dsh-check').onclick = checkDSH
element('rotate').onclick = () => confirmChange('rotate')
element('reset').onclick = () => confirmChange('reset')
element('confirm-no').onclick = () => dialog.close()
element('reveal').onclick = () => {
  revealed = !revealed
  render()
}
element('set-form').onsubmit = event => {
  event.preventDefault()
  changeToken('set', control('set-value').value)
}
element('unlock-form').onsubmit = event => {
  event.preventDefault()
  bearer = headerToken(control('unlock-value').value)
  control('unlock-value').value = ''
  unlock('That is not the token.')
}

unlock(cameByLink ? 'This link was used before, or has expired.' : sessionStorage.getItem('key') ? explain(new Locked(401, '')) : '')
keepFresh(refresh, 3)
