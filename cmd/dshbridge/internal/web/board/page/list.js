// The list of tasks, and the week's cost.

/** Words and tone, by a prompt's status or a task's state. @type {Record<string, [string, string]>} */
const LABELS = {
  running: ['Running', 'active'],
  'awaiting-approval': ['Needs approval', 'warn'],
  'awaiting-answer': ['Has a question', 'warn'],
  completed: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  interrupted: ['Interrupted', 'bad'],
  truncated: ['Cut short', 'bad'],
  'check-failed': ['Check failed', 'bad'],
  'over-limit': ['Over its limit', 'bad'],
  cancelled: ['Stopped', 'plain'],
  unknown: ['Unknown', 'plain'],
  kept: ['Kept', 'plain'],
  applied: ['Applied', 'plain'],
  branched: ['On a branch', 'plain'],
  discarded: ['Discarded', 'plain'],
}

/** @param {Task} task */
function statusBadge(task) {
  const status = task.state === 'open' || isWorking(task) ? task.status : task.state
  const [words, tone] = LABELS[status] ?? [status, 'plain']
  return h(`span.badge.${tone}`, {}, words)
}

/** @param {string} status */
const checkBadge = status => status === 'passed'
  ? h('span.good', {}, '✓ check')
  : h('span.bad', {}, status === 'failed' ? '✗ check' : 'check not run')

/** @param {number} usd */
const dollars = usd => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`

/** @param {{added: number, removed: number}} lines */
const lineCounts = ({ added, removed }) => h('span.lines', {}, h('span.good', {}, `+${added}`), ' ', h('span.bad', {}, `−${removed}`))

/** @param {number} time */
function ago(time) {
  const minutes = Math.floor((Date.now() - time) / 60_000)
  if (minutes < 60) return minutes < 1 ? 'now' : `${minutes} min`
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`
}

/** @param {Task} task */
const titleOf = task => task.title || `Task ${shortId(task)}`
/** @param {Task} task */
const shortId = task => task.sessionId.replace('session-', '').slice(0, 8)

/** @param {Task} task */
const needsSomebody = task => task.status.startsWith('awaiting-') || task.state === 'open' && LABELS[task.status]?.[1] === 'bad'

/** @param {Task} task */
function taskRow(task) {
  return h('a.task', { key: task.sessionId, id: `row-${task.sessionId}`, href: `#${task.sessionId}`, 'aria-current': task === selectedTask() },
    h('span.line', {}, h('span.name', {}, titleOf(task)), h('span.note', {}, ago(task.updatedAt))),
    h('span.facts', {},
      statusBadge(task),
      task.status !== 'check-failed' && task.check && checkBadge(task.check),
      task.files > 0 && h('span', {}, count(task.files, 'file')),
      task.costUsd !== undefined && h('span.cost', {}, dollars(task.costUsd))))
}

/** Groups tasks by project, in the order in which they come. @param {Task[]} tasks @param {Child} [remark] */
function projects(tasks, remark) {
  const sources = [...new Set(tasks.map(task => task.source))]
  /** @param {string} source */
  const folder = source => source.split(/[\\/]/).findLast(Boolean) ?? source
  return sources.map(source => h('div.project', { key: source },
    h('h2', { title: source }, sources.some(other => other !== source && folder(other) === folder(source)) ? source : folder(source), remark),
    tasks.filter(task => task.source === source).map(taskRow)))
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
  const closed = tasks.filter(isClosed), unclosed = tasks.filter(task => !isClosed(task))
  return h('nav', { 'aria-label': 'Tasks' },
    h('section.tasks', { onkeydown: moveInList },
      h('div.urgent', {}, projects(unclosed.filter(needsSomebody), h('span.warn', {}, ' · needs you'))),
      projects(unclosed.filter(task => !needsSomebody(task))),
      unclosed.length === 0 && h('p.note', {}, 'No task is open.'),
      closed.length > 0 && h('details', {}, h('summary', {}, `Closed (${closed.length})`), projects(closed))),
    weekPlot(tasks))
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
  if (!step) return
  event.preventDefault()
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('.tasks :is(a, summary)')])
  stops[stops.indexOf(fieldOf(event)) + step]?.focus()
}

