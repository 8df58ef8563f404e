// What the buttons do: each is one call of a tool.

/** A button that leads out of a failure. @typedef {{label: string, run: () => void, takesFiles?: boolean}} Remedy */

/** Leaves out the sentences that tell a model which tool to call. @param {string} [text] */
function forPeople(text = '') {
  const sentences = text.split(/(?<=\.) /).filter(sentence => !/\bdsh_[a-z_]+[.,;]?(?: |$)/.test(sentence))
  return (sentences.join(' ') || text).replace(/^./, first => first.toUpperCase())
}

/**
 * Calls a tool for a task, and shows how that went.
 * @param {Task} task
 * @param {string} name
 * @param {object} args
 * @param {(result: Result) => string} done Says what has happened.
 * @param {(failure: Result) => Remedy | undefined} [remedyFor]
 */
async function act(task, name, args, done, remedyFor) {
  const review = reviewOf(task)
  if (review.busy) return
  Object.assign(review, { busy: true, outcome: { text: 'Working…', failed: false } })
  render()
  const result = await tool(name, { session_id: task.sessionId, ...args })
    .catch(error => /** @type {Result} */ ({ ok: false, error: `${reason(error)} It is unknown whether this took effect.` }))
  review.outcome = hasFailed(result)
    ? { failed: true, text: forPeople(result.error), details: result.conflicts, remedy: remedyFor?.(result) }
    : { failed: false, text: done(result), details: remarksOn(result) }
  review.actionsTaken++
  await loadTasks()
  review.outcome.version = versionOf(server.tasks?.find(now => now.sessionId === task.sessionId) ?? task)
  loadChanges()
  await loadTurn()
  review.busy = false
  render()
  // The button that was pressed may be gone, and the keyboard must not end up on one that took its place.
  if (selectedTask()?.sessionId === task.sessionId && !document.activeElement?.matches('input, textarea')) document.getElementById('outcome')?.focus()
}

/** @param {Result} result */
const remarksOn = ({ warning, leftOut, background = [] }) => [
  forPeople(warning),
  leftOut ? `Left out: ${leftOut.join(', ')}` : '',
  ...background.map(work => `Still running in DSH: ${work.kind} ${work.label}`),
].filter(Boolean)

/** @param {Task} task @param {Approval} approval @param {'allowed-once' | 'rejected'} outcome */
const decide = (task, approval, outcome) =>
  act(task, 'dsh_respond_approval', { approval_id: approval.approvalId, outcome }, () => outcome === 'rejected' ? 'Rejected.' : 'Allowed once.')

/** Without answers, it dismisses the questions. @param {Task} task @param {Questionnaire} asked @param {object[]} [answers] */
const answer = (task, asked, answers) =>
  act(task, 'dsh_answer_question', { question_id: asked.questionId, answers, dismiss: !answers }, () => answers ? 'Answered.' : 'Dismissed.')

/** The id lasts as long as the text, so that a second try after a lost answer sends nothing twice. @param {Task} task */
function sendCorrection(task) {
  const review = reviewOf(task), { correction, promptId } = review
  const mode = isWorking(task) ? 'steer' : 'queue'
  return act(task, 'dsh_send_message', { prompt: correction, prompt_id: `board-${promptId}`, mode, timeout_s: 0 }, () => {
    if (review.promptId === promptId) editCorrection(review, '')
    return mode === 'steer' ? 'Sent. The agent reads it at its next step.' : 'Sent.'
  })
}

/** @param {Review} review @param {string} text */
const editCorrection = (review, text) => Object.assign(review, { correction: text, promptId: crypto.randomUUID() })

/** @param {Task} task */
const stopTask = task => act(task, 'dsh_cancel_turn', { background: true }, () => 'Stopped. The changes so far stay.')

/** The way out of a conflict that the failure names, if it is one for the agent. @param {Task} task @param {Result} conflict @returns {Remedy | undefined} */
function conflictRemedy(task, { next = '' }) {
  if (!next.includes('dsh_send_message')) return undefined
  const refresh = next.includes('refresh'), prompt = 'Resolve the conflicts, keeping what both sides meant, and leave no conflict markers.'
  return {
    label: refresh ? 'Refresh, and have the agent merge' : 'Have the agent finish merging',
    run: () => act(task, 'dsh_send_message', { prompt, refresh, timeout_s: 0 }, () => 'The agent is merging. Apply again when it is done.'),
  }
}

/** The chosen files, or nothing if all are. @param {Review} review */
function chosenPaths({ changes, unchosen }) {
  const paths = (changes?.files ?? []).map(file => file.path)
  return paths.some(path => unchosen.has(path)) ? paths.filter(path => !unchosen.has(path)) : undefined
}

/** What is taken must be what is shown, and not nothing: the tool reads no paths as all. @param {Task} task */
function canTake(task) {
  const review = reviewOf(task)
  return !isWorking(task) && review.changesRead.version === versionOf(task) && Boolean((chosenPaths(review) ?? review.changes?.files)?.length)
}

/** @param {Task} task @param {'apply' | 'branch'} changes @param {boolean} [force] */
function take(task, changes, force) {
  const review = reviewOf(task), paths = chosenPaths(review)
  const branch = changes === 'branch' && review.branch.trim() || undefined
  act(task, 'dsh_close_session', { changes, paths, branch, force },
    result => result.branch ? `Made the branch ${result.branch}.` : `Applied ${count(result.applied?.files.length ?? 0, 'file')}.`,
    failure => ({
      conflict: conflictRemedy(task, failure),
      'check-not-passed': { label: changes === 'apply' ? 'Apply anyway' : 'Make the branch anyway', run: () => take(task, changes, true), takesFiles: true },
      busy: { label: 'Stop it', run: () => stopTask(task) },
    })[failure.code ?? ''])
}

/** @param {Task} task */
function confirmDiscard(task) {
  element('confirm-yes').onclick = () => { act(task, 'dsh_close_session', { changes: 'discard' }, () => 'Discarded.') }
  const dialog = /** @type {HTMLDialogElement} */ (element('confirm'))
  dialog.showModal()
}

/** @param {Task} task */
const closeInPlace = task => act(task, 'dsh_close_session', {}, () => 'Closed.')

/** @param {Task} task */
const undo = task => act(task, 'dsh_undo_task', {}, ({ files = [], next }) => [
  'Undone.',
  files.length && `${count(files.length, 'file')} changed back.`,
  task.state === 'branched' && 'The branch stays.',
  task.isolated ? 'The task has its copy again.' : next,
].filter(Boolean).join(' '))

/**
 * A button for an action. It is off while the page is out of date, and while another action runs.
 * @param {Task} task
 * @param {string} label
 * @param {() => unknown} run
 * @param {{primary?: boolean, off?: boolean}} [options]
 */
function actionButton(task, label, run, { primary, off } = {}) {
  return h(primary ? 'button.primary' : 'button', {
    key: label,
    disabled: Boolean(off) || reviewOf(task).busy || !isLive(),
    // The second half of a double click would land on whatever the first half has put there.
    onclick: (/** @type {MouseEvent} */ event) => { if (event.detail < 2) run() },
  }, label)
}

