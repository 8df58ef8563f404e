// A task's changes, file by file. Only an open file is drawn, so hundreds stay quick.

/** A change of up to so many files and lines is shown open. */
const FEW_FILES = 8, FEW_LINES = 600
/** A file shows so many lines until all are asked for. */
const FIRST_LINES = 1000

/** @param {Task} task */
function filesCard(task) {
  const review = reviewOf(task), { changes } = review, files = changes?.files ?? []
  if (!files.length) {
    return h('section.files', {}, h('h3', {}, 'Changes'), h('p.note', {}, !changes ? 'Reading…' : changes.ok ? 'None.' : forPeople(changes.error)), leftOutNote(changes))
  }
  const total = files.reduce((sum, file) => ({ added: sum.added + file.added, removed: sum.removed + file.removed }), { added: 0, removed: 0 })
  const small = files.length <= FEW_FILES && total.added + total.removed <= FEW_LINES
  for (const { path } of files) if (!review.opened.has(path)) review.opened.set(path, small)

  const shown = files.filter(file => file.path.toLowerCase().includes(review.filter.trim().toLowerCase()))
  const choosable = task.isolated && !isClosed(task), allOpen = shown.every(file => review.opened.get(file.path))
  return h('section.files', {},
    h('div.heading', {},
      choosable && chooser(review, shown, 'Choose all that are listed'),
      h('h3', {}, shown.length < files.length && `${shown.length} of `, count(files.length, 'file')), lineCounts(total),
      (files.length > FEW_FILES || review.filter) && h('input', {
        type: 'search', value: review.filter, placeholder: 'Filter by path', 'aria-label': 'Filter by path',
        oninput: (/** @type {Event} */ event) => {
          review.filter = fieldOf(event).value
          render()
        },
      }),
      h('button.quiet', { onclick: () => setOpen(review, shown, !allOpen) }, allOpen ? 'Collapse all' : 'Expand all')),
    leftOutNote(changes),
    shown.map(file => fileView(review, file, choosable)))
}

/** @param {Result} [changes] */
const leftOutNote = changes => changes?.leftOut && h('p.note', {}, `Not listed, and not taken: ${changes.leftOut.join(', ')}`)

/** @param {Review} review @param {ChangedFile[]} files @param {boolean} isOpen */
function setOpen(review, files, isOpen) {
  for (const { path } of files) review.opened.set(path, isOpen)
  render()
}

/** @param {Review} review @param {ChangedFile[]} files @param {string} label */
function chooser({ unchosen }, files, label) {
  const chosen = files.filter(file => !unchosen.has(file.path)).length, all = chosen === files.length
  return h('input.choose', {
    type: 'checkbox', checked: all, indeterminate: chosen > 0 && !all, 'aria-label': label,
    onchange: () => {
      for (const { path } of files) unchosen[all ? 'add' : 'delete'](path)
      render()
    },
  })
}

/** @param {Review} review @param {ChangedFile} file @param {boolean} choosable */
function fileView(review, file, choosable) {
  const { path, status } = file, isOpen = Boolean(review.opened.get(path)), cut = path.lastIndexOf('/') + 1
  return h('div.file', { key: path },
    h('div.heading', {},
      choosable && chooser(review, [file], `Choose ${path}`),
      h('button.path', { 'aria-expanded': isOpen, onclick: () => setOpen(review, [file], !isOpen) },
        h('code', {}, h('span.folder', {}, path.slice(0, cut)), path.slice(cut).replaceAll('\n', '\\n')),
        status !== 'modified' && h('span.badge', {}, status),
        file.binary ? h('span.lines.note', {}, 'binary') : lineCounts(file))),
    isOpen && diffView(review, path))
}

/** The views of the open diffs, which patch skips for as long as they are the same. @type {Map<string, {text: string, limit: number, view: View}>} */
const diffViews = new Map()

/** @param {Review} review @param {string} path */
function diffView(review, path) {
  const text = review.patches.get(path) ?? '', limit = review.whole.has(path) ? Infinity : FIRST_LINES, known = diffViews.get(path)
  if (known?.text === text && known.limit === limit) return known.view
  const lines = diffLines(text)
  const showAll = () => {
    review.whole.add(path)
    render()
  }
  const view = h('div.diff', { style: `--lines: ${Math.min(lines.length, limit)}` },
    lines.slice(0, limit).map(({ kind, number, line }) => h(`div.${kind}`, {}, h('i', {}, number), h('span', {}, line))),
    lines.length === 0 && h('p.note', {}, text ? 'An empty file.' : 'Its diff could not be read.'),
    lines.length > limit && h('button.quiet', { onclick: showAll }, `Show the other ${count(lines.length - limit, 'line')}`))
  diffViews.set(path, { text, limit, view })
  return view
}

/** The lines of git's header that only repeat what the file's heading says. */
const PLAIN_HEADER = /^(diff |index |--- |\+\+\+ |(new|deleted) file mode 100644$|$)/

/** Numbers the lines of one file's diff: a removed one as it was, any other as it is now. @param {string} text */
function diffLines(text) {
  const lines = []
  let inHunk = false, before = 0, after = 0
  for (const line of text.split('\n')) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line)
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])]
    inHunk = Boolean(hunk) || inHunk && /^[-+ \\]/.test(line)
    if (!inHunk && PLAIN_HEADER.test(line)) continue
    const kind = inHunk && { '+': 'added', '-': 'removed', ' ': 'same' }[line[0]] || 'about'
    lines.push({ kind, line, number: kind === 'about' ? '' : String(kind === 'removed' ? before : after) })
    if (kind === 'same' || kind === 'removed') before++
    if (kind === 'same' || kind === 'added') after++
  }
  return lines
}

