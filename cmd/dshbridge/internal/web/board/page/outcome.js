// How an action went, and the way out if it failed. A message stays only for as long as it is true.

/**
 * @typedef {object} Outcome
 * @property {string} [text]
 * @property {string[]} [remarks]
 * @property {Failure} [failure]
 * @property {(now: Task) => boolean} [holds] What the text claims of the task.
 * @property {string} [moment] The task's, just after the action.
 * @property {string} [decision] The one that was shown then. Above another, the message would seem to be about that.
 */

/** What the user can do about a failure, by its remedy. @type {Record<string, string>} */
const ADVICE = {
  'see-if-decided': 'If it is still shown below, it has not taken effect.',
  'list-pending': 'Somebody else may have decided it.',
  fork: 'Take its changes or discard them, and begin a new task for more.',
  'wait-or-cancel': 'Wait for that, or stop it.',
  'stop-background': 'Wait for that, or stop it.',
  'read-history': 'The transcript has what the agent did.',
  'redo-or-undo': 'Undo brings its copy back.',
  'undo-close': 'Undo takes that back.',
  'review-again': 'Review them again as they are now shown.',
  'mend-or-force': 'Send the agent a correction, or take the work as it is.',
  'refresh-to-mend': 'The agent can mend that on your present files.',
  'mend-checkout': 'Make the check pass in your own folder first.',
  'grant-check': 'The sandbox denied the check something. A task can be begun with --check-permission.',
  refresh: 'The agent can merge your present files into its copy. Or untick those files, or make a branch.',
  'other-paths': 'Untick those files, or have the agent undo them.',
  'take-out-edits': 'Take your later edits out of those files, and undo again.',
  'try-again': 'Try again once those files are left alone.',
  'land-parent': 'Apply that task first, or land both.',
  'undo-child': 'Undo that task first.',
}

/** @param {string} text */
const capitalized = text => text.replace(/^./, first => first.toUpperCase())

/** @param {string} text */
const sentence = text => capitalized(text).replace(/[^.!?\s]$/, '$&.')

/** @param {unknown} error @returns {Failure} */
const failureOf = error => error instanceof Refused && error.detail ? /** @type {Failure} */ (error.detail) : { message: reason(error) }

/** @param {Failure} failure */
const withAdvice = ({ message, remedy = '' }) => `${sentence(message)} ${ADVICE[remedy] ?? ''}`.trim()

/** @param {unknown} error */
const sentenceOf = error => withAdvice(failureOf(error))

/** As failureOf, for a request that may have changed something. @param {unknown} error @returns {Failure} */
const failureOfAction = error => error instanceof NoAnswer ? { message: `Unknown whether this took effect. ${error.message}` } : failureOf(error)

/**
 * Does something to a task, and shows how that went.
 * @param {Task} task
 * @param {() => Promise<Outcome>} action
 */
async function act(task, action) {
  const review = reviewOf(task)
  if (review.busy) return
  review.busy = true
  landBar.failure = undefined
  review.outcome = { text: 'Working…' }
  render()
  /** @type {Outcome} */
  const outcome = await action().catch(error => ({ failure: failureOfAction(error) }))
  if (outcome.failure?.remedy === 'review-again') review.forget()
  review.actionsTaken++
  // A server that has not answered would hold the message back as long again.
  if (isLive()) {
    await loadTasks()
    loadChanges()
    await loadTurn()
  }
  outcome.moment = momentOf(taskById(task.id) ?? task)
  outcome.decision ??= decisionIdOf(task)
  review.outcome = outcome
  review.busy = false
  render()
  if (selectedTask()?.id === task.id) focusOutcome(outcome)
}

/** The button that was pressed may be gone, and the keyboard must not end up on one that took its place. @param {Outcome} outcome */
function focusOutcome(outcome) {
  const isTyping = document.activeElement?.matches('input, textarea')
  const nextDecision = document.getElementById('decision')
  if (outcome.failure) element('outcome').focus()
  else if (!isTyping) (nextDecision ?? element('outcome')).focus()
}

/** Drops an outcome that is no longer true. @param {Task} task */
function outcomeOf(task) {
  const review = reviewOf(task)
  const { outcome } = review
  if (!outcome?.moment) return outcome
  const decision = decisionIdOf(task)
  const hasMovedOn = outcome.moment !== momentOf(task) || decision !== '' && decision !== outcome.decision
  if (hasMovedOn || outcome.holds?.(task) === false) review.outcome = undefined
  return review.outcome
}

/** What the record says of a task's landing or its close. @param {Task} task @returns {Outcome} */
function recordedOutcome({ landing, taken, files, isolated }) {
  if (landing?.failure) return { failure: landing.failure }
  if (!taken || !isolated) return {}
  return {
    text: taken.branch ? `Made the branch ${taken.branch}, with ${count(files, 'file')}.` : `Applied ${count(files, 'file')}.`,
    remarks: [
      taken.leftOut ? `Left out: ${taken.leftOut.join(', ')}` : '',
      taken.mended ? 'The agent changed its work once more, to fit your files.' : '',
      taken.runSetup ? 'The work changes the project’s dependencies: run its setup in your folder.' : '',
      ...taken.warnings ?? [],
    ].filter(Boolean),
  }
}

/** @param {Task} task */
function outcomeView(task) {
  const latest = outcomeOf(task)
  const shown = latest?.text || latest?.failure ? latest : recordedOutcome(task)
  const { text, failure } = shown
  const remarks = new Set([...failure?.files ?? [], ...shown.remarks ?? [], ...latest?.remarks ?? []])
  const buttons = flatten(failure && remedyButtons(task, failure))
  return h('div', { id: 'outcome', role: 'status', tabIndex: -1, className: failure ? 'failed' : '' },
    text && h('p', {}, text),
    failure && h('p', {}, withAdvice(failure)),
    remarks.size > 0 && h('ul', {}, [...remarks].map(remark => h('li', {}, remark))),
    failure?.output && outputView(failure.output),
    buttons.length > 0 && h('div.row', {}, buttons))
}

/** @param {Task} task @param {Failure} failure @returns {Child} */
function remedyButtons(task, failure) {
  const action = task.landing?.action ?? 'apply'
  const force = actionButton(task, action === 'apply' ? 'Apply anyway' : 'Make the branch anyway', () => take(task, action, true), { off: !canTake(task) })
  const resolve = 'Resolve the conflicts, keeping what both sides meant, and leave no conflict markers.'
  const mend = `Your copy now has the user's present files. With them your work failed, so mend it: ${failure.message}\n\n${failure.output ?? ''}`
  const other = taskById(failure.other)
  switch (failure.remedy) {
    case 'refresh':
      return actionButton(task, 'Refresh, and have the agent merge', () => sendBack(task, resolve, true))
    case 'finish-merge':
      return actionButton(task, 'Have the agent finish merging', () => sendBack(task, resolve, false))
    case 'refresh-to-mend':
      return [actionButton(task, 'Refresh, and have the agent mend it', () => sendBack(task, mend, true)), force]
    case 'mend-or-force':
    case 'mend-checkout':
    case 'grant-check':
      return force
    case 'wait-or-cancel':
    case 'stop-background':
      return actionButton(task, 'Stop it', () => stopTask(task))
  }
  return other && taskLink(other)
}

/** A check's output, scrolled to its end. @param {string} output */
const outputView = output => h('div.field.output', { tabIndex: 0, role: 'group', 'aria-label': 'The end of the check’s output' }, h('pre', {}, output))

