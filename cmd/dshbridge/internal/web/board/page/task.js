// One task: where it stands, and what can be done with it.

/** @param {Task} task */
function taskView(task) {
  return h('article', { key: task.id, 'aria-labelledby': 'task-title' },
    h('a.back', { href: '#' }, '← All tasks'),
    h('section.summary', {},
      h('div.title', {}, h('h2', { id: 'task-title', tabIndex: -1 }, titleOf(task)), statusBadge(task)),
      h('p.facts', {},
        h('span', {}, task.isolated ? 'In a copy of ' : 'Directly in ', h('code', {}, task.folder)),
        h('code', { title: 'Its id, for the shell commands' }, task.shortId),
        task.costUsd !== undefined && h('span', {}, dollars(task.costUsd))),
      waitingView(task),
      task.warning && h('p.message.bad', {}, task.warning),
      h('div.row', {}, task.isolated ? copyActions(task) : inPlaceActions(task)),
      outcomeView(task)),
    decisionCard(task),
    turnCard(task),
    filesCard(task))
}

/** @param {Task} task */
const taskLink = task => h('a', { href: `#${task.id}` }, titleOf(task))

/** @param {Task} task */
function waitingView(task) {
  const { waitsFor, landing, status } = task
  const isTried = status === 'landing' && !waitsFor?.tasks
  const parts = [
    isTried && 'What would result is being checked, and is then taken. ',
    waitsFor && !isTried && ['It waits for ', obstacleView(waitsFor, taskLink), '. '],
    status === 'blocked' && 'That work failed or was discarded. Mend it, and this task starts. ',
    willLand(task) && landing?.mended && 'It did not fit your files, and went back to its agent. ',
    willLand(task) && status !== 'landing' && 'It lands when it is done.',
  ]
  return parts.some(Boolean) && h('p.message.waiting', {}, parts)
}

/** @param {Task} task */
function stopButton(task) {
  const hasWork = isWorking(task) || reviewOf(task).turn?.background
  return hasWork && actionButton(task, 'Stop', () => stopTask(task))
}

/** @param {Task} task */
function inPlaceActions(task) {
  const off = isWorking(task)
  return [
    stopButton(task),
    !isClosed(task) && actionButton(task, 'Close', () => closeWithoutTaking(task, '', 'Closed.'), { off }),
    actionButton(task, task.undone ? 'Redo' : 'Undo', () => undo(task), { off }),
  ]
}

/** @param {Task} task */
function copyActions(task) {
  if (isClosed(task)) return actionButton(task, 'Undo', () => undo(task))
  const draft = draftOf(task)
  const paths = chosenPaths(task)
  const off = !canTake(task)
  return [
    actionButton(task, paths ? `Apply ${count(paths.length, 'file')}` : 'Apply all', () => take(task, 'apply'), { primary: true, off }),
    h('span.joined', {},
      actionButton(task, 'Make a branch', () => take(task, 'branch'), { off }),
      h('input', {
        value: draft.branch, placeholder: 'name (optional)', 'aria-label': 'Name of the branch, if not dsh/ and the title', spellcheck: false,
        oninput: (/** @type {Event} */ event) => { draft.branch = fieldOf(event).value },
      })),
    h('span.apart', {}, stopButton(task), actionButton(task, 'Discard', () => discard(task))),
  ]
}

