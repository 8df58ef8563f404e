// The page as a whole: its login, its word on how fresh it is, and its clock.

const POLL_SECONDS = 1
const HIDDEN_POLL_SECONDS = 5
const wide = matchMedia('(width > 800px)')

function render() {
  const task = selectedTask()
  const focused = document.activeElement
  const { tasks, locked } = server
  if (!task) isAwake('')
  patch(element('board'), flatten([
    locked !== undefined && lockCard(locked),
    tasks && notice(),
    !tasks && locked === undefined && h('p.note', {}, server.problem || 'Reading…'),
    tasks && !task && location.hash && goneCard(),
    tasks?.length === 0 && isLive() && emptyCard(),
    Boolean(tasks?.length) && h('div', { key: 'columns', className: `columns ${task ? 'with-task' : ''} ${isLive() ? '' : 'stale'}` },
      taskList(tasks ?? []),
      task ? taskView(task) : h('p.note.hint', {}, 'Choose a task.')),
  ]))
  // A row loses the focus when it moves in the list.
  if (focused?.id.startsWith('row-') && document.activeElement === document.body) document.getElementById(focused.id)?.focus({ preventScroll: true })

  element('settings').hidden = !server.hasSettings
  element('link-state').hidden = !tasks
  if (!isLive()) show('link-state', 'Out of date', 'bad')
  else show('link-state', server.dshProblem ? 'DSH is away' : 'Live', server.dshProblem ? 'bad' : 'good')
}

function notice() {
  const since = `What you see is from ${new Date(server.heardAt).toLocaleTimeString()}.`
  const text = !isLive() ? `${server.problem || 'Waiting for the server.'} ${since}`
    : server.dshProblem ? `DSH is away, so statuses are as last seen. ${server.dshProblem}`
    : server.warning
  return text && h('p.notice', { role: 'alert' }, text)
}

/** @param {string} why */
function lockCard(why) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault()
    const field = /** @type {HTMLInputElement} */ (element('unlock-value'))
    server.bearer = headerToken(field.value)
    field.value = ''
    refresh()
  }
  return h('section.lock', {},
    h('h2', {}, 'This page is locked'),
    h('p.note', {}, 'Run ', h('code', {}, server.hasSettings ? 'dshbridge settings --board' : 'dshbridge board'), ' for a link, which works once.',
      server.hasSettings && ' Or enter the token.'),
    server.hasSettings && h('form.row', { onsubmit },
      h('input', { id: 'unlock-value', type: 'password', autocomplete: 'off', required: true, placeholder: 'Token', 'aria-label': 'Token' }),
      h('button.primary', {}, 'Unlock')),
    h('p.message.bad', { role: 'status' }, why))
}

/** With --keep-days 0 a task leaves the list as it is closed, and how that went must still be said. */
function goneCard() {
  const named = namedTasks().length
  const review = reviews.get(location.hash.slice(1))
  const text = review ? `${review.lastWord} That task is no longer kept.`
    : named > 1 ? `The ids of ${named} tasks start like that. Give more of one.`
    : 'No task has that id. A closed one is deleted after some days.'
  return h('section.lock', {}, h('p', { role: 'status' }, text))
}

const emptyCard = () => h('section.lock', {},
  h('h2', {}, 'No tasks yet'),
  h('p.note', {}, 'A task shows here as soon as an MCP client delegates it, or you start one in a project:'),
  h('div.row', {}, h('code.field', {}, 'dshbridge run "Add tests for the date parser"')))

/** Only the list is waited for, so that a slow diff or a silent DSH holds nothing else back. */
async function refresh() {
  loadState()
  await loadTasks()
  const first = server.tasks?.[0]
  if (first && !location.hash && wide.matches) location.replace(`#${first.id}`)
  loadTurn()
  loadChanges()
}

function focusTask() {
  document.getElementById('task-title')?.focus({ preventScroll: true })
}

/** Keeps the title of a hidden tab true. */
const loadNeeded = serial(async () => showNeeded(await request('needed').catch(() => undefined)))

addEventListener('hashchange', () => {
  const task = selectedTask()
  diffViews.clear()
  if (task) reviewOf(task).forget()
  render()
  scrollTo(0, 0)
  if (document.activeElement !== document.body || !wide.matches) focusTask()
  loadTurn()
  loadChanges()
})

// These two notice that no answer comes, and that the tab has slept.
setInterval(() => document.hidden || isLive() || render(), 1000)
document.addEventListener('visibilitychange', () => {
  isAwake('')
  render()
})

request('login').then(login => { server.hasSettings = login.settings }, () => {}).then(refresh)
keepFresh(refresh, POLL_SECONDS)
setInterval(() => document.hidden && server.locked === undefined && loadNeeded(), HIDDEN_POLL_SECONDS * 1000)
