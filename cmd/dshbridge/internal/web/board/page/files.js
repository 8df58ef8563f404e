// A task's changes, file by file. Only an open file is drawn, so hundreds stay quick.

/** A change of up to so many files and lines is shown open. */
const FEW_FILES = 8
const FEW_LINES = 600

/** @param {Task} task */
function filesCard(task) {
  const review = reviewOf(task)
  const { changes } = review
  if (!changes?.files.length) {
    return h('section.files', {}, h('h3', {}, 'Changes'), h('p.note', {}, changes ? 'None.' : review.changesError || 'Reading…'), leftOutNote(changes))
  }
  const { files } = changes
  const total = files.reduce((sum, file) => ({ added: sum.added + file.added, removed: sum.removed + file.removed }), { added: 0, removed: 0 })
  const isSmall = files.length <= FEW_FILES && total.added + total.removed <= FEW_LINES
  for (const { path } of files) if (!review.opened.has(path)) review.opened.set(path, isSmall)

  const filter = review.filter.trim().toLowerCase()
  const shown = files.filter(file => pathsOf([file]).some(path => path.toLowerCase().includes(filter)))
  const allOpen = shown.every(file => review.opened.get(file.path))
  const allPaths = pathsOf(files)
  const isChoosable = task.isolated && !isClosed(task) && !willLand(task)
  const chosen = new Set(draftOf(task).chosen ?? allPaths)
  const taken = takenPaths(task, allPaths)
  /** @param {ChangedFile[]} some @param {string} label */
  const tickOf = (some, label) => isChoosable && chooser(task, chosen, pathsOf(some), label)
  return h('section.files', {},
    h('div.heading', {},
      tickOf(shown, 'Choose all that are listed'),
      h('h3', {}, shown.length < files.length && `${pathsOf(shown).length} of `, count(allPaths.length, 'file')),
      lineCounts(total),
      (files.length > FEW_FILES || review.filter) && filterField(review),
      h('button.quiet', { onclick: () => setOpen(review, shown, !allOpen) }, allOpen ? 'Collapse all' : 'Expand all')),
    task.undone && h('p.note', {}, 'These are undone, so they are not in your folder.'),
    leftOutNote(changes),
    shown.map(file => fileView(review, file, tickOf([file], `Choose ${file.path}`), !taken.has(file.path))))
}

/** The paths that a close took. If it was given folders, its outcome names what it left out. @param {Task} task @param {string[]} allPaths */
function takenPaths(task, allPaths) {
  const all = new Set(allPaths)
  const paths = task.taken?.paths
  return paths?.every(path => all.has(path)) ? new Set(paths) : all
}

/** @param {Changes} [changes] */
const leftOutNote = changes => changes?.leftOut && h('p.note', {}, `Not listed, and not taken: ${changes.leftOut.join(', ')}`)

/** @param {Review} review */
const filterField = review => h('input', {
  type: 'search', value: review.filter, placeholder: 'Filter by path', 'aria-label': 'Filter by path',
  oninput: (/** @type {Event} */ event) => {
    review.filter = fieldOf(event).value
    render()
  },
})

/** @param {Review} review @param {ChangedFile[]} files @param {boolean} isOpen */
function setOpen(review, files, isOpen) {
  for (const { path } of files) review.opened.set(path, isOpen)
  render()
}

/** A checkbox for some paths. @param {Task} task @param {Set<string>} chosen @param {string[]} paths @param {string} label */
function chooser(task, chosen, paths, label) {
  const ticked = paths.filter(path => chosen.has(path)).length
  const isAll = ticked === paths.length
  return h('input.choose', {
    type: 'checkbox', checked: isAll, indeterminate: ticked > 0 && !isAll, 'aria-label': label,
    onchange: () => {
      for (const path of paths) chosen[isAll ? 'delete' : 'add'](path)
      draftOf(task).chosen = [...chosen]
      render()
    },
  })
}

/** @param {string} path */
function pathView(path) {
  const cut = path.lastIndexOf('/') + 1
  return [h('span.folder', {}, oneLine(path.slice(0, cut))), oneLine(path.slice(cut))]
}

/** @param {Review} review @param {ChangedFile} file @param {Child} checkbox @param {boolean} isLeftOut */
function fileView(review, file, checkbox, isLeftOut) {
  const { path, from, status } = file
  const isOpen = Boolean(review.opened.get(path))
  return h('div.file', { key: path },
    h('div.heading', {},
      checkbox,
      h('button.path', { 'aria-expanded': isOpen, onclick: () => setOpen(review, [file], !isOpen) },
        h('code', {}, from && [pathView(from), h('span.folder', {}, ' → ')], pathView(path)),
        status !== 'modified' && h('span.badge', {}, status),
        isLeftOut && h('span.badge.warn', {}, 'left out'),
        file.binary ? h('span.lines.note', {}, 'binary') : lineCounts(file))),
    isOpen && diffView(review, file))
}

