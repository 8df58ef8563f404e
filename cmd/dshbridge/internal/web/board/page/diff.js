// One file's diff. It is drawn in blocks, and the browser lays out only those that are on the screen.

/** A file shows so many lines until all are asked for. */
const FIRST_LINES = 1000
const BLOCK_LINES = 200

/** The views of the open diffs, which patch skips for as long as they are the same. @type {Map<string, {text: string, limit: number, view: View}>} */
const diffViews = new Map()

/** @param {Review} review @param {ChangedFile} file */
function diffView(review, { path, from, patch: text }) {
  const limit = review.whole.has(path) ? Infinity : FIRST_LINES
  const known = diffViews.get(path)
  if (known?.text === text && known.limit === limit) return known.view
  const lines = diffLines(text)
  const blocks = []
  for (let start = 0; start < Math.min(lines.length, limit); start += BLOCK_LINES) blocks.push(lines.slice(start, start + BLOCK_LINES))
  const showAll = () => {
    review.whole.add(path)
    render()
  }
  const whyNoLines = !text ? 'Too large to show here. `dshbridge diff` prints it.' : from ? 'Its content is the same.' : 'An empty file.'
  const view = h('div.diff', {},
    blocks.map(block => h('div.block', { style: `--lines: ${block.length}` },
      block.map(({ kind, number, line }) => h(`div.${kind}`, {}, h('i', {}, number), h('span', {}, line))))),
    lines.length === 0 && h('p.note', {}, whyNoLines),
    lines.length > limit && h('button.quiet', { onclick: showAll }, `Show the other ${count(lines.length - limit, 'line')}`))
  diffViews.set(path, { text, limit, view })
  return view
}

/** The lines of git's header that only repeat what the file's heading says. */
const PLAIN_HEADER = /^(diff |index |--- |\+\+\+ |similarity |rename |(new|deleted) file mode 100644$|$)/

/** Numbers the lines of one file's diff: a removed one as it was, any other as it is now. @param {string} text */
function diffLines(text) {
  const lines = []
  let inHunk = false
  let before = 0
  let after = 0
  for (const line of text.split('\n')) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line)
    if (hunk) {
      before = Number(hunk[1])
      after = Number(hunk[2])
    }
    inHunk = Boolean(hunk) || inHunk && /^[-+ \\]/.test(line)
    if (!inHunk && PLAIN_HEADER.test(line)) continue
    const kind = inHunk && { '+': 'added', '-': 'removed', ' ': 'same' }[line[0]] || 'about'
    lines.push({ kind, line, number: kind === 'about' ? '' : String(kind === 'removed' ? before : after) })
    if (kind === 'same' || kind === 'removed') before++
    if (kind === 'same' || kind === 'added') after++
  }
  return lines
}

