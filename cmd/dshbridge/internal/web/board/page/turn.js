// What a task's agent does or has said, its check, and the field for a correction.

/** @param {Task} task */
function turnCard(task) {
  const review = reviewOf(task)
  const { turn } = review
  const isAtWork = isWorking(task) && task.status !== 'landing'
  return h('section.turn', {},
    h('h3', {}, isAtWork ? 'Progress' : 'Answer'),
    server.dshProblem ? h('p.note', {}, 'It is in DSH, which is away.') : turn ? turnView(task, turn) : h('p.note', {}, review.turnError || 'Reading…'),
    transcriptView(review),
    !isClosed(task) && correctionForm(task))
}

/** @param {Task} task @param {Turn} turn @returns {Child} */
function turnView(task, turn) {
  const { status, step, activity, finalText, warnings = [], pendingError } = turn
  const isModelAtWork = status === 'running' && !task.waitsFor
  return [
    isModelAtWork && h('p.note', {}, step ? `Step ${step}` : 'Starting', activity && [': ', h('code', {}, activity)]),
    (task.status === 'queued' || task.status === 'blocked') && h('p.note', {}, 'It has not started.'),
    (task.status === 'awaiting-approval' || task.status === 'awaiting-answer') && h('p.note', {}, 'It waits for you.'),
    finalText && h('p.prose', {}, finalText),
    status === 'completed' && !finalText && h('p.note', {}, 'The agent ended without a word.'),
    turn.reason && status !== 'blocked' && h(status === 'cancelled' ? 'p.note' : 'p.message.prose.bad', {}, sentence(turn.reason)),
    [...warnings, ...stillRunning(turn.background)].map(remark => h('p.note', {}, remark)),
    pendingError && h('p.message.bad', {}, `What it waits for is unknown. ${sentence(pendingError)}`),
    checkView(task, turn),
  ]
}

/** @param {Task} task @param {Turn} turn @returns {Child} */
function checkView(task, { checkCommand, verdict, rounds = 0, reason: turnReason = '' }) {
  if (task.waitsFor?.isCheck) return h('p.facts.check', {}, h('span.active', {}, 'The check is running'), h('code', {}, checkCommand))
  // Until the turn is read again, it may have the verdict on other files than the row.
  if (!verdict || verdict.status !== task.check) return false
  return h('div.check', {},
    h('p.facts', {},
      checkBadge(verdict.status),
      h('code', {}, checkCommand),
      verdict.exitCode !== undefined && h('span', {}, `exit ${verdict.exitCode}`),
      rounds > 0 && h('span', {}, `after ${count(rounds, 'follow-up')}`)),
    verdict.reason && verdict.reason !== turnReason && h('p.note', {}, sentence(verdict.reason)),
    verdict.output && outputView(verdict.output))
}

/** A transcript can be too long to go through at every key press. */
let lastTranscript = { text: '', view: h('pre', {}) }

/** @param {Review} review */
function transcriptView(review) {
  const text = review.transcript ?? 'Reading…'
  if (text !== lastTranscript.text) lastTranscript = { text, view: h('pre.field.transcript', { tabIndex: 0 }, text) }
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault()
    review.transcriptOpen = !review.transcriptOpen
    review.transcript = undefined
    render()
    loadTurn()
  }
  return h('details', { open: review.transcriptOpen },
    h('summary', { onclick }, 'Transcript, with all output'),
    lastTranscript.view)
}

/** @param {Task} task */
function correctionForm(task) {
  const draft = draftOf(task)
  const off = !draft.correction.trim()
  return [
    h('p.message.warn', { role: 'status' }, draft.wasGivenBack && 'This text was dropped before the agent had read it. Here it is again.'),
    h('div.row.correction', {},
      h('textarea', {
        id: 'correction', rows: 2, value: draft.correction, placeholder: 'Send a correction', 'aria-label': 'A correction. Control and Enter sends it.',
        oninput: (/** @type {Event} */ event) => {
          editCorrection(draft, fieldOf(event).value)
          render()
        },
        onkeydown: (/** @type {KeyboardEvent} */ event) => {
          if (event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !off && isLive()) sendCorrection(task)
        },
      }),
      actionButton(task, 'Send', () => sendCorrection(task), { off })),
  ]
}

