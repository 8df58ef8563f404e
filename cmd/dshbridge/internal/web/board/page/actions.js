// What a task's buttons do.

/** An action may wait for git, or for another call's lock. */
const ACTION_SECONDS = 300

/** @param {Task} task @param {string} name @param {object} [fields] */
const post = (task, name, fields) => request(name, { id: task.id, ...fields }, ACTION_SECONDS)

/** @param {Work[]} [background] */
const stillRunning = (background = []) => background.map(work => `Still running in DSH: ${work.kind} ${work.label ?? ''}`)

/** @param {Task} task @param {Approval} approval @param {boolean} allow */
const decide = (task, approval, allow) => act(task, async () => {
  await post(task, 'decide', { approval: approval.approvalId, allow })
  return { text: allow ? 'Allowed once.' : 'Rejected.', decision: approval.approvalId }
})

/** Without answers, it dismisses the questions. @param {Task} task @param {Questionnaire} asked @param {object[]} [answers] */
const answer = (task, asked, answers) => act(task, async () => {
  await post(task, 'answer', { questionnaire: asked.questionId, answers })
  draftOf(task).answers = {}
  return { text: answers ? 'Answered.' : 'Dismissed.', decision: asked.questionId }
})

/** @param {Task} task */
const sendCorrection = task => act(task, async () => {
  const draft = draftOf(task)
  const { correction: text, promptId } = draft
  await post(task, 'send', { text, promptId, steer: isWorking(task) })
  draft.sent.push({ id: promptId, text })
  if (draft.promptId === promptId) editCorrection(draft, '')
  return { text: 'Sent.', holds: () => !draft.wasGivenBack }
})

/** Gives work that could not be taken back to its agent. @param {Task} task @param {string} text @param {boolean} refresh */
const sendBack = (task, text, refresh) => act(task, async () => {
  await post(task, 'send', { text, refresh })
  return { text: 'The agent is at it. Apply again when it is done.', holds: isWorking }
})

/** @param {Task} task */
const stopTask = task => act(task, async () => {
  const { dropped = [], background } = await post(task, 'stop')
  giveBack(draftOf(task), dropped)
  return {
    text: task.status === 'landing' ? 'Stopped. Nothing was taken.' : 'Stopped. The changes so far stay.',
    remarks: stillRunning(background),
    holds: now => !isWorking(now) && now.state === task.state && (now.status === 'cancelled' || now.prompts === task.prompts),
  }
})

/** The changes must be those of this moment, and some must be ticked: no paths would mean all. @param {Task} task */
function canTake(task) {
  const { changes, expected } = reviewOf(task)
  const isShown = changes !== undefined && expected.moment === momentOf(task)
  return isShown && !isWorking(task) && (chosenPaths(task) ?? changes.files).length > 0
}

/** What was taken is told by the task's row, as it is after a reload. @param {Task} task @param {Taking} action @param {boolean} [force] */
const take = (task, action, force) => act(task, async () => {
  const review = reviewOf(task)
  const branch = action === 'branch' ? draftOf(task).branch : ''
  /** @type {Closed} */
  const closed = await post(task, 'close', { action, branch, force, paths: chosenPaths(task), expect: review.expected.id })
  if (!closed.pending) review.lastWord = closed.branch ? `Made the branch ${closed.branch}.` : `Applied ${count(closed.files?.length ?? 0, 'file')}.`
  return { remarks: closed.warnings }
})

/** @param {Task} task @param {'discard' | ''} action @param {string} text */
const closeWithoutTaking = (task, action, text) => act(task, async () => {
  /** @type {Closed} */
  const { warnings = [], background } = await post(task, 'close', { action })
  reviewOf(task).lastWord = text
  return { text, remarks: [...warnings, ...stillRunning(background)], holds: isClosed }
})

/** @param {Task} task */
async function discard(task) {
  const note = 'Its work stops, and none of it reaches your files. You can undo that for as long as closed tasks are kept.'
  if (await isConfirmed('Discard this task?', note, 'Discard')) closeWithoutTaking(task, 'discard', 'Discarded.')
}

/** Names the user's files before it changes them. @param {Task} task */
const undo = task => act(task, async () => {
  /** @type {UndoPlan} */
  const plan = await post(task, 'undo-plan')
  if (plan.paths) {
    const title = plan.redoes ? 'Put the task’s changes back?' : 'Take the task’s changes out?'
    const note = `This changes ${count(plan.paths.length, 'file')} in ${task.folder}. Your later edits stay.`
    if (!await isConfirmed(title, note, plan.redoes ? 'Redo' : 'Undo', plan.paths)) return {}
  }
  /** @type {Undone} */
  const undone = await post(task, 'undo', { plan })
  const words = [
    plan.redoes ? 'Redone.' : 'Undone.',
    undone.files > 0 && `${count(undone.files, 'file')} changed ${plan.redoes ? 'again' : 'back'}.`,
    undone.branch && `The branch ${undone.branch} stays.`,
    task.isolated && 'The task has its copy again.',
    undone.earlier && `The work of ${count(undone.earlier, 'earlier undo')} is still out. Undo and Redo in turn bring each back.`,
  ]
  return { text: words.filter(Boolean).join(' '), remarks: undone.warning ? [undone.warning] : [] }
})

/**
 * @param {string} title
 * @param {string} note
 * @param {string} yes The label of the button that confirms.
 * @param {string[]} [paths]
 * @returns {Promise<boolean>}
 */
function isConfirmed(title, note, yes, paths = []) {
  // A dialog for each question, since the event that closes one can come after the next has opened.
  const dialog = document.body.appendChild(document.createElement('dialog'))
  dialog.setAttribute('aria-labelledby', 'confirm-title')
  patch(dialog, flatten([
    h('h2', { id: 'confirm-title' }, title),
    h('p.note', {}, note),
    paths.length > 0 && h('ul.field', { tabIndex: 0 }, paths.map(path => h('li', {}, oneLine(path)))),
    h('form.row', { method: 'dialog' }, h('button', { autofocus: true }, 'Cancel'), h('button.primary', { value: 'yes', onclick: onFirstClick(() => {}) }, yes)),
  ]))
  dialog.showModal()
  return new Promise(resolve => {
    dialog.onclose = () => {
      dialog.remove()
      resolve(dialog.returnValue === 'yes')
    }
  })
}

/** The second half of a double click would land on whatever the first half has put there. @param {() => unknown} run */
const onFirstClick = run => (/** @type {MouseEvent} */ event) => {
  if (event.detail > 1) event.preventDefault()
  else run()
}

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
    onclick: onFirstClick(run),
  }, label)
}

