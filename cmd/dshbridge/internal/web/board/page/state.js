// What the page knows, and how it learns it.

/** Past this many milliseconds without an answer, what is shown no longer counts as live. */
const FRESH_FOR = 8000
/** A task at rest is read this often, since a person can change its files too. */
const REREAD_AFTER = 15_000

const server = {
  /** The token that unlocked the page, if no link did. */
  bearer: '',
  /** Why the page is locked, or nothing if it is not. @type {string | undefined} */
  locked: undefined,
  hasSettings: false,
  mayAllow: false,
  problem: '',
  dshProblem: '',
  /** @type {Task[] | undefined} */
  tasks: undefined,
  warning: '',
  heardAt: 0,
}

/** A task as it was last read, and what the user is doing with it. */
class Review {
  /** @type {Result | undefined} */ turn
  /** @type {Result | undefined} */ decisions
  /** @type {Result | undefined} */ changes
  /** @type {Result | undefined} */ transcript
  /** The task's version when its turn was read, and when that is due again even for the same version. */
  turnRead = { version: '', dueAt: 0 }
  changesRead = { version: '', dueAt: 0 }
  actionsTaken = 0
  /** Each file's part of the diff. @type {Map<string, string>} */
  patches = new Map()

  busy = false
  /** How the last action went. @type {{text: string, failed: boolean, details?: string[], remedy?: Remedy, version?: string} | undefined} */
  outcome
  correction = ''
  promptId = crypto.randomUUID()
  branch = ''
  filter = ''
  transcriptOpen = false
  /** @type {Set<string>} */ unchosen = new Set()
  /** @type {Map<string, boolean>} */ opened = new Map()
  /** The files whose every line was asked for. @type {Set<string>} */ whole = new Set()
  /** By questionnaire and question. @type {Map<string, {selected: string[], custom: string}>} */ answers = new Map()

  /** Drops what was read, and keeps what the user has typed and chosen. */
  forget() {
    this.turn = this.decisions = this.changes = this.transcript = undefined
    this.turnRead = this.changesRead = { version: '', dueAt: 0 }
    this.transcriptOpen = false
  }
}

/** @type {Map<string, Review>} */
const reviews = new Map()

/** @param {Task} task */
function reviewOf(task) {
  const review = reviews.get(task.sessionId) ?? new Review()
  reviews.set(task.sessionId, review)
  return review
}

/** Differs whenever a task has moved on. One that works is read by the clock. @param {Task} task */
const versionOf = task => JSON.stringify([isWorking(task) ? task.status : task, reviewOf(task).actionsTaken])

const selectedTask = () => server.tasks?.find(task => `#${task.sessionId}` === location.hash)
const isLive = () => !server.problem && Date.now() - server.heardAt < FRESH_FOR
/** @param {Task} task */
const isClosed = task => task.state !== 'open' && task.state !== 'kept'
/** @param {Task} task */
const isWorking = task => task.status === 'running' || task.status.startsWith('awaiting-')

/** @param {string} name @param {string} [body] @param {AbortSignal} [signal] */
const request = (name, body, signal) => call(name, body, server.bearer ? { Authorization: `Bearer ${server.bearer}` } : {}, signal)

/** @param {string} name @param {object} args @param {AbortSignal} [signal] @returns {Promise<Result>} */
const tool = (name, args, signal) => request(`tools/${name}`, JSON.stringify(args), signal)

/** A reading that fails is a result like any other, so that it replaces the old one. @param {string} name @param {object} args @returns {Promise<Result>} */
const read = (name, args) => tool(name, args, AbortSignal.timeout(60_000)).catch(error => ({ ok: false, error: reason(error) }))

/** @param {Result} result */
const hasFailed = result => !result.ok && !result.status

/**
 * Makes a loader run one at a time, so that an old answer never replaces a newer one.
 * A call during a run gets another run after it.
 * @param {() => Promise<void>} load
 */
function serial(load) {
  let last = Promise.resolve()
  /** @type {Promise<void> | undefined} */
  let queued
  return () => queued ??= last = last.catch(() => {}).then(() => {
    queued = undefined
    return load()
  }).finally(render)
}

const loadState = serial(async () => {
  try {
    const state = await request('state', undefined, AbortSignal.timeout(30_000))
    Object.assign(server, { mayAllow: state.mayAllow, dshProblem: state.dshProblem })
  } catch {
    // loadTasks says why.
  }
})

const loadTasks = serial(async () => {
  try {
    const listed = await tool('dsh_tasks', { all: true }, AbortSignal.timeout(60_000))
    if (!listed.ok) throw new Error(listed.error)
    Object.assign(server, { tasks: listed.tasks, warning: listed.warning ?? '', problem: '', locked: undefined, heardAt: Date.now() })
  } catch (error) {
    server.problem = error instanceof Locked ? 'This tab is logged out.' : reason(error)
    if (error instanceof Locked) server.locked = whyLocked(error)
  }
})

/** @param {Locked} error */
function whyLocked(error) {
  if (error.status === 503) return 'The server has no usable token, so only a link opens this page.'
  if (server.bearer) return 'That is not the token, or no longer.'
  if (cameByLink && !server.tasks) return 'This link was used before, or has expired.'
  return sessionStorage.getItem('key') ? 'This tab is logged out: the server was restarted, or a week has passed.' : ''
}

/** Reads the turn of the selected task, if it may have changed. */
const loadTurn = serial(async () => {
  const task = selectedTask()
  if (!task || server.problem) return
  const review = reviewOf(task), session = { session_id: task.sessionId }, version = versionOf(task)
  const wantsTranscript = review.transcriptOpen && !review.transcript
  if (version === review.turnRead.version && Date.now() < review.turnRead.dueAt && !wantsTranscript) return
  const [turn, decisions, transcript] = await Promise.all([
    read('dsh_wait_turn', { ...session, timeout_s: 0 }),
    isClosed(task) ? undefined : read('dsh_list_pending_approvals', { ...session, scan_timeout_s: 5 }),
    review.transcriptOpen ? read('dsh_read_history', { ...session, detail: 'tools' }) : undefined,
  ])
  const atRest = !isWorking(task) && turn.status && !turn.background && !decisions?.error
  Object.assign(review, { turn, decisions, transcript, turnRead: { version, dueAt: atRest ? Date.now() + REREAD_AFTER : 0 } })
})

const loadChanges = serial(async () => {
  const task = selectedTask(), began = Date.now()
  if (!task || server.problem) return
  const review = reviewOf(task), version = versionOf(task)
  if (version === review.changesRead.version && began < review.changesRead.dueAt) return
  const changes = await read('dsh_get_changes', { session_id: task.sessionId }), patches = await patchesOf(task, changes)
  // The longer it took, the longer the pause, so that a large diff cannot keep git busy.
  const pause = Math.max(5 * (Date.now() - began), isWorking(task) || !changes.ok ? 2000 : REREAD_AFTER)
  Object.assign(review, { changes, patches, changesRead: { version, dueAt: Date.now() + pause } })
})

/** Splits a diff by file. A name that git has quoted is asked for by itself. @param {Task} task @param {Result} changes */
async function patchesOf(task, { files = [], diff = '' }) {
  /** @type {Map<string, string>} */
  const byHeader = new Map(), patches = new Map()
  for (const part of diff.split(/(?<=\n)(?=diff --git )/)) {
    const header = part.slice(0, part.indexOf('\n'))
    byHeader.set(header, (byHeader.get(header) ?? '') + part) // A file that became a link has two parts.
  }
  for (const { path } of files) {
    patches.set(path, byHeader.get(`diff --git a/${path} b/${path}`) ?? (await read('dsh_get_changes', { session_id: task.sessionId, path })).diff ?? '')
  }
  return patches
}

