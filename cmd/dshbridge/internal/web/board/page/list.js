// The list of tasks, and the week's cost.

/** Words and tone, by what standingOf gives. @type {Record<string, [string, string]>} */
const LABELS = {
  queued: ['Queued', 'plain'],
  blocked: ['Blocked', 'bad'],
  running: ['Running', 'active'],
  checking: ['Checking', 'active'],
  landing: ['Landing', 'active'],
  'not-landed': ['Did not land', 'bad'],
  'awaiting-approval': ['Needs approval', 'warn'],
  'awaiting-answer': ['Has a question', 'warn'],
  completed: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  interrupted: ['Interrupted', 'bad'],
  truncated: ['Cut short', 'bad'],
  'check-failed': ['Check failed', 'bad'],
  'setup-failed': ['Setup failed', 'bad'],
  'over-limit': ['Over its limit', 'bad'],
  cancelled: ['Stopped', 'plain'],
  unknown: ['Unknown', 'plain'],
  undone: ['Undone', 'plain'],
  applied: ['Applied', 'plain'],
  branched: ['On a branch', 'plain'],
  discarded: ['Discarded', 'plain'],
}

/** A task's state if it is closed, and else its status or a finer word for that. @param {Task} task */
function standingOf(task) {
  if (isWorking(task)) return task.waitsFor?.isCheck ? 'checking' : task.status
  if (task.undone) return 'undone'
  if (isClosed(task)) return task.state
  return task.status === 'completed' && task.landing?.failure ? 'not-landed' : task.status
}

/** @param {Task} task */
function statusBadge(task) {
  const [words, tone] = LABELS[standingOf(task)] ?? [task.status, 'plain']
  return h(`span.badge.${tone}`, {}, words)
}

/** @param {string} status */
const checkBadge = status => status === 'passed'
  ? h('span.good', {}, '✓ check')
  : h('span.bad', {}, status === 'failed' ? '✗ check' : 'check not passed')

/** A task often costs cents, so a small sum gets more digits. @param {number} usd */
const dollars = usd => `$${usd.toFixed(usd === 0 || usd >= 1 ? 2 : usd >= 0.1 ? 3 : 4)}`

/** @param {{added: number, removed: number}} lines */
const lineCounts = ({ added, removed }) => h('span.lines', {}, h('span.good', {}, `+${added}`), ' ', h('span.bad', {}, `−${removed}`))

/** @param {number} time */
function ago(time) {
  const minutes = Math.floor((Date.now() - time) / 60_000)
  if (minutes < 60) return minutes < 1 ? 'now' : `${minutes} min`
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`
}

/** @param {Task} task */
const titleOf = task => task.title || `Task ${task.shortId}`

/** What a task waits for. @param {NonNullable<Task['waitsFor']>} waitsFor @param {(other: Task) => Child} name @returns {Child} */
function obstacleView({ what, tasks }, name) {
  return tasks?.map((id, i) => {
    const other = taskById(id)
    return [i > 0 && ', ', other ? name(other) : 'a deleted task']
  }) ?? what
}

/** @param {Task} task */
function taskRow(task) {
  const { waitsFor } = task
  const isSelected = task === selectedTask()
  const badgeTellsWait = waitsFor?.isCheck || task.status === 'landing' && !waitsFor?.tasks
  const { changes } = reviewOf(task)
  // The row has the count as of the last turn, which an edit by hand can change.
  const files = isSelected && changes && !isClosed(task) && !task.undone ? pathsOf(changes.files).length : task.files
  // A click on the selected row changes no address, so nothing else would move the focus.
  const onclick = () => { if (isSelected) focusTask() }
  return h('div.entry', { key: task.id },
    landTick(task),
    h('a.task', { id: `row-${task.id}`, href: `#${task.id}`, 'aria-current': isSelected, onclick },
      h('span.line', {}, h('span.name', {}, titleOf(task)), h('span.note', {}, ago(task.updatedAt))),
      h('span.facts', {},
        statusBadge(task),
        willLand(task) && task.status !== 'landing' && h('span.active', {}, 'will land'),
        task.status !== 'check-failed' && !task.landing && task.check && checkBadge(task.check),
        files > 0 && h('span', {}, count(files, 'file')),
        waitsFor && !badgeTellsWait && h('span.waits', {}, 'waits for ', obstacleView(waitsFor, titleOf)),
        task.costUsd !== undefined && task.costUsd > 0 && h('span.cost', {}, dollars(task.costUsd)))))
}

/** Groups tasks by project, in the order in which they come. @param {Task[]} tasks @param {Child} [remark] */
function projects(tasks, remark) {
  const known = [...new Set(server.tasks?.map(task => task.project))]
  /** @param {string} project */
  const lastName = project => project.split(/[\\/]/).findLast(Boolean) ?? project
  /** @param {string} project */
  const nameOf = project => known.some(other => other !== project && lastName(other) === lastName(project)) ? project : lastName(project)
  return [...new Set(tasks.map(task => task.project))].map(project => h('div.project', { key: project },
    h('h2', { title: project }, nameOf(project), remark),
    tasks.filter(task => task.project === project).map(taskRow)))
}

/** @param {Task[]} tasks */
function weekPlot(tasks) {
  const days = [6, 5, 4, 3, 2, 1, 0].map(back => {
    const date = new Date()
    date.setDate(date.getDate() - back)
    const ofDay = tasks.filter(task => new Date(task.updatedAt).toDateString() === date.toDateString())
    return { name: date.toLocaleDateString('en', { weekday: 'short' }), usd: ofDay.reduce((sum, task) => sum + (task.costUsd ?? 0), 0) }
  })
  const most = Math.max(...days.map(day => day.usd)) || 1
  return h('section.week', {},
    h('div.line', { title: 'At most: by list prices. A task counts on the day that it last changed.' },
      h('h2', {}, 'Cost of the last 7 days'), h('strong', {}, dollars(days.reduce((sum, day) => sum + day.usd, 0)))),
    h('div.plot', { role: 'img', 'aria-label': days.map(day => `${day.name} ${dollars(day.usd)}`).join(', ') },
      days.map(day => h('div', { title: dollars(day.usd) }, h('i', { style: `--share: ${day.usd / most}` }), day.name))))
}

/** @param {Task[]} tasks */
function taskList(tasks) {
  const closed = tasks.filter(isClosed)
  const unclosed = tasks.filter(task => !isClosed(task))
  return h('nav', { 'aria-label': 'Tasks' },
    h('section.tasks', { onkeydown: moveInList },
      landView(tasks),
      h('div.urgent', {}, projects(unclosed.filter(task => task.needsYou), h('span.warn', {}, ' · needs you'))),
      projects(unclosed.filter(task => !task.needsYou)),
      unclosed.length === 0 && h('p.note', {}, 'No task is open.'),
      closed.length > 0 && h('details', {}, h('summary', {}, `Closed (${closed.length})`), projects(closed))),
    weekPlot(tasks))
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
  if (!step) return
  event.preventDefault()
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('.tasks :is(.task, summary)')])
  const here = fieldOf(event).closest('.entry')?.querySelector('a') ?? fieldOf(event)
  stops[stops.indexOf(here) + step]?.focus()
}

