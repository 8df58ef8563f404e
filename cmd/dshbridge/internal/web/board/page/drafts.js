// What the user has typed and ticked. It is kept in the tab, so it outlasts a reload.

/**
 * @typedef {object} Draft
 * @property {string} correction
 * @property {string} promptId Lasts as long as the text, so that a second try after a lost answer sends nothing twice.
 * @property {{id: string, text: string}[]} sent The corrections that the agent may not have read yet.
 * @property {boolean} wasGivenBack The correction has text that was dropped.
 * @property {string} branch
 * @property {string[]} [chosen] The ticked paths, once the user has changed a tick. Until then all are ticked.
 * @property {Record<string, Answer>} answers By questionnaire and question.
 * @property {boolean} isTicked For Land.
 */

/** By task. @type {Record<string, Draft>} */
const drafts = JSON.parse(sessionStorage.getItem('drafts') ?? '{}')

const newPromptId = () => `board-${crypto.randomUUID()}`

/** @param {Task} task */
function draftOf(task) {
  drafts[task.id] ??= { correction: '', promptId: newPromptId(), sent: [], wasGivenBack: false, branch: '', answers: {}, isTicked: false }
  return drafts[task.id]
}

const saveDrafts = () => sessionStorage.setItem('drafts', JSON.stringify(drafts))
addEventListener('pagehide', saveDrafts)
// A browser may unload a hidden tab without a word.
document.addEventListener('visibilitychange', saveDrafts)

/** @param {Draft} draft @param {string} text */
function editCorrection(draft, text) {
  draft.correction = text
  draft.promptId = newPromptId()
  draft.wasGivenBack = false
}

/** Puts texts that the agent will never read in front of what the user is typing. @param {Draft} draft @param {string[]} texts */
function giveBack(draft, texts) {
  if (texts.length === 0) return
  draft.sent = draft.sent.filter(({ text }) => !texts.includes(text))
  editCorrection(draft, [...new Set([...texts, draft.correction])].filter(Boolean).join('\n\n'))
  draft.wasGivenBack = true
}

/** @param {Draft} draft @param {Turn} turn */
function settleCorrections(draft, { read = [], dropped = [] }) {
  draft.sent = draft.sent.filter(({ id }) => !read.includes(id))
  giveBack(draft, draft.sent.filter(({ id }) => dropped.includes(id)).map(({ text }) => text))
}

/** The paths of files. A rename has two. @param {ChangedFile[]} files */
const pathsOf = files => files.flatMap(file => file.from ? [file.from, file.path] : [file.path])

/** The ticked paths, or nothing if all are. @param {Task} task */
function chosenPaths(task) {
  const { chosen } = draftOf(task)
  if (!chosen) return undefined
  const { changes } = reviewOf(task)
  if (!changes) return chosen
  const ticked = new Set(chosen)
  const paths = pathsOf(changes.files)
  return paths.every(path => ticked.has(path)) ? undefined : paths.filter(path => ticked.has(path))
}

