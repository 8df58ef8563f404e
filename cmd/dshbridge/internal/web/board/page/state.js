// What the page knows, and how it learns it.

/** Past this many milliseconds without an answer, what is shown no longer counts as live. */
const FRESH_FOR = 8000
/** The turn of a task at rest is read this often, since a person can go on with it in DSH's page. */
const REREAD_TURN_AFTER = 15_000
const REREAD_FILES_AFTER = 2000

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

/** A task as it was last read, and how it is shown. */
class Review {
  /** @type {Turn | undefined} */ turn
  /** @type {Changes | undefined} */ changes
  /** @type {string | undefined} */ transcript
  turnError = ''
  changesError = ''
  /** The task's version when its turn was read, and when that is due again even for the same version. */
  turnRead = { version: '', dueAt: 0 }
  changesRead = { version: '', dueAt: 0 }
  actionsTaken = 0
  /**
   * The changes that the user has set out to review: the first that were shown at a moment. Later
   * ones are shown too, but taken only after a refusal has pointed at them.
   */
  expected = { moment: '', id: '' }

  busy = false
  /** @type {Outcome | undefined} */ outcome
  /** How the task was closed, for when it is no longer kept. */
  lastWord = ''
  filter = ''
  transcriptOpen = false
  /** @type {Map<string, boolean>} */ opened = new Map()
  /** The files whose every line was asked for. @type {Set<string>} */ whole = new Set()

  /** What was read at an earlier visit is not shown again. */
  forget() {
    this.turn = undefined
    this.changes = undefined
    this.transcript = undefined
    this.turnError = ''
    this.changesError = ''
    this.expected = { moment: '', id: '' }
    this.transcriptOpen = false
    this.actionsTaken++
  }
}

/** @type {Map<string, Review>} */
const reviews = new Map()

/** @param {Task} task */
function reviewOf(task) {
  const review = reviews.get(task.id) ?? new Review()
  reviews.set(task.id, review)
  return review
}

/** Names a point in a task's life. It stays the same if only its files are edited by hand. @param {Task} task */
const momentOf = task => JSON.stringify([task.state, task.status, task.prompts, task.undone, task.landing?.at, task.landing?.mended])

/** Differs whenever a task must be read again. One that works is also read by the clock. @param {Task} task */
const versionOf = task => JSON.stringify([isWorking(task) ? momentOf(task) : task, reviewOf(task).actionsTaken])

/** @param {string | undefined} id */
const taskById = id => server.tasks?.find(task => task.id === id)

/** The tasks that the address names, by the whole id or its start, as the commands take it. */
function namedTasks() {
  const start = location.hash.slice(1).toLowerCase().replace(/^session-/, '')
  return (server.tasks ?? []).filter(task => start && task.id.replace(/^session-/, '').startsWith(start))
}

function selectedTask() {
  const named = namedTasks()
  return named.length === 1 ? named[0] : undefined
}

const isLive = () => !server.problem && Date.now() - server.heardAt < FRESH_FOR
/** @param {Task} task */
const isClosed = task => task.state !== 'open' && task.state !== 'kept'
/** @param {Task} task */
const isWorking = task => ['queued', 'blocked', 'running', 'awaiting-approval', 'awaiting-answer', 'landing'].includes(task.status)
/** Whether its landing is under way, or waits for its prompt. @param {Task} task */
const willLand = task => Boolean(task.landing && !task.landing.failure)

/** @param {string} name @param {object} [body] @param {number} [seconds] How long to wait for the answer. */
function request(name, body, seconds = 60) {
  return call(name, body && JSON.stringify(body), server.bearer ? { Authorization: `Bearer ${server.bearer}` } : {}, seconds)
}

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
    const state = await request('state', undefined, 30)
    server.mayAllow = state.mayAllow
    server.dshProblem = state.dshProblem
  } catch {
    // loadTasks says why.
  }
})

const loadTasks = serial(async () => {
  try {
    const { tasks, warning = '' } = await request('tasks')
    Object.assign(server, { tasks, warning, problem: '', locked: undefined, heardAt: Date.now() })
    showNeeded(server.tasks?.filter(task => task.needsYou).length)
  } catch (error) {
    server.problem = error instanceof Locked ? 'This tab is logged out.' : reason(error)
    if (error instanceof Locked) server.locked = whyLocked(error)
    showNeeded(undefined)
  }
})

/** Puts the count of the tasks that need somebody in the tab's title. @param {number | undefined} needed Nothing if it is unknown. */
function showNeeded(needed) {
  document.title = needed === 0 ? 'dshbridge board' : `(${needed ?? '?'}) dshbridge board`
}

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
  const review = reviewOf(task)
  const draft = draftOf(task)
  const version = versionOf(task)
  const wantsTranscript = review.transcriptOpen && review.transcript === undefined
  if (version === review.turnRead.version && Date.now() < review.turnRead.dueAt && !wantsTranscript) return
  const transcript = review.transcriptOpen ? request('transcript', { id: task.id }).catch(sentenceOf) : undefined
  try {
    /** @type {Turn} */
    const turn = await request('turn', { id: task.id, corrections: draft.sent.map(({ id }) => id) })
    const isAtRest = !isWorking(task) && !turn.background && !turn.pendingError
    review.turn = turn
    review.turnError = ''
    review.turnRead = { version, dueAt: isAtRest ? Date.now() + REREAD_TURN_AFTER : 0 }
    settleCorrections(draft, turn)
  } catch (error) {
    review.turn = undefined
    review.turnError = sentenceOf(error)
    review.turnRead = { version, dueAt: 0 }
  }
  review.transcript = await transcript
})

const loadChanges = serial(async () => {
  const task = selectedTask()
  if (!task || server.problem) return
  const review = reviewOf(task)
  const version = versionOf(task)
  const began = Date.now()
  if (version === review.changesRead.version && began < review.changesRead.dueAt) return
  try {
    const known = review.changes
    const { id, files, leftOut } = await request('changes', { id: task.id, known: known?.id })
    review.changes = { id, files: files ?? known?.files, leftOut }
    review.changesError = ''
    if (review.expected.moment !== momentOf(task)) review.expected = { moment: momentOf(task), id }
  } catch (error) {
    review.changes = undefined
    review.changesError = sentenceOf(error)
  }
  // The longer it took, the longer the pause, so that a large checkout cannot keep git busy.
  review.changesRead = { version, dueAt: Date.now() + Math.max(10 * (Date.now() - began), REREAD_FILES_AFTER) }
})

