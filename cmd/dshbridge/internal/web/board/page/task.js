// One task: what it needs, what it says, and what can be done with it.

/** @param {Task} task */
function taskView(task) {
  return h('article', { key: task.sessionId, 'aria-labelledby': 'task-title' },
    h('a.back', { href: '#' }, '← All tasks'),
    h('section.summary', {},
      h('div.title', {}, h('h2', { id: 'task-title', tabIndex: -1 }, titleOf(task)), statusBadge(task)),
      h('p.facts', {},
        h('span', {}, task.isolated ? 'In a copy of ' : 'Directly in ', h('code', {}, task.source)),
        h('code', { title: 'Its id, for the shell commands' }, shortId(task)),
        task.costUsd !== undefined && h('span', {}, dollars(task.costUsd))),
      h('div.row', {}, taskActions(task)),
      outcomeView(task)),
    decisionCard(task),
    turnCard(task),
    filesCard(task))
}

/** @param {Task} task */
function taskActions(task) {
  const review = reviewOf(task), working = isWorking(task), paths = chosenPaths(review)
  const stopButton = (working || review.turn?.background) && actionButton(task, 'Stop', () => stopTask(task))
  if (!task.isolated) {
    return [
      stopButton,
      !isClosed(task) && actionButton(task, 'Close', () => closeInPlace(task), { off: working }),
      actionButton(task, 'Undo', () => undo(task), { off: working }),
    ]
  }
  if (isClosed(task)) return actionButton(task, 'Undo', () => undo(task))
  const off = !canTake(task)
  return [
    actionButton(task, paths ? `Apply ${count(paths.length, 'file')}` : 'Apply all', () => take(task, 'apply'), { primary: true, off }),
    h('span.joined', {},
      actionButton(task, 'Make a branch', () => take(task, 'branch'), { off }),
      h('input', {
        value: review.branch, placeholder: 'name (optional)', 'aria-label': 'Name of the branch, if not dsh/ and the title', spellcheck: false,
        oninput: (/** @type {Event} */ event) => { review.branch = fieldOf(event).value },
      })),
    h('span.apart', {}, stopButton, actionButton(task, 'Discard', () => confirmDiscard(task))),
  ]
}

/** @param {Task} task */
function outcomeView(task) {
  const { outcome } = reviewOf(task), outdated = outcome?.remedy && outcome.version && outcome.version !== versionOf(task)
  const { text, failed, details = [], remedy } = !outdated && outcome || {}
  return h('div', { id: 'outcome', role: 'status', tabIndex: -1, className: failed ? 'failed' : '' },
    text && h('p', {}, text),
    details.length > 0 && h('ul', {}, details.map(detail => h('li', {}, detail))),
    remedy && h('div.row', {}, actionButton(task, remedy.label, remedy.run, { off: remedy.takesFiles && !canTake(task) })))
}

/** @param {Task} task */
function turnCard(task) {
  const review = reviewOf(task), { turn } = review
  return h('section.turn', {},
    h('h3', {}, isWorking(task) ? 'Progress' : 'Answer'),
    server.dshProblem ? h('p.note', {}, 'It is in DSH, which is away.') : turn ? turnView(turn) : h('p.note', {}, 'Reading…'),
    !server.dshProblem && turn?.status && review.decisions?.error && h('p.message.bad', {}, `What it waits for is unknown. ${forPeople(review.decisions.error)}`),
    transcriptView(review),
    !isClosed(task) && correctionForm(task))
}

/** @param {Result} turn */
function turnView(turn) {
  if (hasFailed(turn)) return h('p.note', {}, forPeople(turn.error))
  const { status = '', step, activity = [], finalText, error, check } = turn
  return [
    status === 'running' && h('p.note', {}, step ? `Step ${step}` : 'Starting', activity.map(line => [': ', h('code', {}, line)])),
    status.startsWith('awaiting-') && h('p.note', {}, 'It waits for you.'),
    finalText && h('p.prose', {}, finalText),
    status === 'completed' && !finalText && h('p.note', {}, 'The agent ended without a word.'),
    error && h(status === 'cancelled' ? 'p.note' : 'p.message.bad', {}, forPeople(error)),
    remarksOn(turn).map(remark => h('p.note', {}, remark)),
    check && h('div.check', {},
      h('p.facts', {}, checkBadge(check.status), h('code', {}, check.command),
        check.exitCode !== undefined && h('span', {}, `exit ${check.exitCode}`),
        check.rounds > 0 && h('span', {}, `after ${count(check.rounds, 'follow-up')}`)),
      check.output && h('pre.field', {}, check.output)),
  ]
}

/** A transcript can be too long to go through at every key press. */
let lastTranscript = { text: '', view: h('pre', {}) }

/** @param {Review} review */
function transcriptView(review) {
  const { transcript } = review, text = transcript ? transcript.text ?? forPeople(transcript.error) : 'Reading…'
  if (text !== lastTranscript.text) lastTranscript = { text, view: h('pre.field.transcript', { tabIndex: 0 }, text) }
  const ontoggle = (/** @type {ToggleEvent} */ event) => {
    Object.assign(review, { transcriptOpen: event.newState === 'open', transcript: undefined })
    loadTurn()
  }
  return h('details', { ontoggle },
    h('summary', {}, 'Transcript, with all output'),
    lastTranscript.view)
}

/** @param {Task} task */
function correctionForm(task) {
  const review = reviewOf(task), off = !review.correction.trim()
  return h('div.row.correction', {},
    h('textarea', {
      id: 'correction', rows: 2, value: review.correction, placeholder: 'Send a correction', 'aria-label': 'A correction. Control and Enter sends it.',
      oninput: (/** @type {Event} */ event) => {
        editCorrection(review, fieldOf(event).value)
        render()
      },
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !off && isLive()) sendCorrection(task)
      },
    }),
    actionButton(task, 'Send', () => sendCorrection(task), { off }))
}

