// Landing the ticked tasks. Each one's row then tells how it goes.

const landBar = {
  busy: false,
  /** Why the last Land did not begin. @type {Failure | undefined} */
  failure: undefined,
}

/** Whether it has ended well, or still may. @param {Task} task */
function canLand(task) {
  const mayEndWell = task.status === 'completed' ? task.files > 0 : isWorking(task) && task.status !== 'blocked'
  return task.isolated && !isClosed(task) && !willLand(task) && mayEndWell
}

/** Land takes a task whole, so not one with a file that the user has left unticked. @param {Task} task */
const canTick = task => canLand(task) && !chosenPaths(task)

const tickedTasks = () => (server.tasks ?? []).filter(task => canTick(task) && draftOf(task).isTicked)

/** @param {Task[]} tasks @param {boolean} isTicked */
function tick(tasks, isTicked) {
  for (const task of tasks) draftOf(task).isTicked = isTicked
  landBar.failure = undefined
  render()
}

/** @param {Task} task */
function landTick(task) {
  const isTicked = canTick(task) && draftOf(task).isTicked
  return canLand(task) && h('input', {
    type: 'checkbox', checked: isTicked, disabled: !canTick(task), 'aria-label': `Tick for landing: ${titleOf(task)}`,
    title: canTick(task) ? '' : 'Land takes a task whole, and some of its files are not ticked.',
    onchange: () => tick([task], !isTicked),
  })
}

/** The id of the finished changes that the user has seen, if any. @param {Task} task */
function shownChanges(task) {
  const { expected } = reviewOf(task)
  return !isWorking(task) && expected.moment === momentOf(task) ? expected.id : ''
}

async function landTicked() {
  const tasks = tickedTasks()
  landBar.busy = true
  render()
  try {
    await request('land', { tasks: tasks.map(task => ({ id: task.id, expect: shownChanges(task) })) }, ACTION_SECONDS)
    tick(tasks, false)
  } catch (error) {
    landBar.failure = failureOfAction(error)
    reviews.get(landBar.failure.other ?? '')?.forget()
  }
  if (isLive()) await loadTasks()
  landBar.busy = false
  render()
  element('land-outcome').focus()
}

/** @param {Task[]} tasks */
function landView(tasks) {
  const tickable = tasks.filter(canTick)
  const ticked = tickedTasks().length
  const isAll = ticked > 0 && ticked === tickable.length
  const { failure } = landBar
  const other = taskById(failure?.other)
  return h('div.land', {},
    tickable.length > 0 && h('div.line', {},
      h('label.note', {},
        h('input', { type: 'checkbox', checked: isAll, indeterminate: ticked > 0 && !isAll, onchange: () => tick(tickable, !isAll) }),
        'Tick all'),
      h('button.primary', {
        disabled: ticked === 0 || landBar.busy || !isLive(),
        onclick: onFirstClick(landTicked),
      }, ticked > 0 ? `Land ${count(ticked, 'task')}` : 'Land')),
    tickable.length > 0 && h('p.note', {}, 'Applies each whole once it is done. One that does not fit your files goes back to its agent.'),
    h('p.message.bad', { id: 'land-outcome', role: 'status', tabIndex: -1 }, failure && withAdvice(failure), other && [' ', taskLink(other)]))
}

