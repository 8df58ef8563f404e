// Approvals and questions. One is shown at a time, and its buttons wake only once it has been on
// the page for a moment. So a click that was meant for one never lands on the next.

const WAKE_AFTER = 1000

let shownDecision = { id: '', awake: false }

/** Notes which decision is on the page, and reports whether it has been there long enough. @param {string} id */
function isAwake(id) {
  if (shownDecision.id !== id) {
    shownDecision = { id, awake: false }
    const shown = shownDecision
    setTimeout(() => {
      shown.awake = true
      render()
    }, WAKE_AFTER)
  }
  return shownDecision.awake
}

/** @param {Task} task */
function decisionsOf(task) {
  const { approvals = [], questions = [] } = !server.dshProblem && reviewOf(task).turn || {}
  return { approvals, questions }
}

/** The id of the decision that is shown, or nothing. @param {Task} task */
function decisionIdOf(task) {
  const { approvals, questions } = decisionsOf(task)
  return approvals[0]?.approvalId ?? questions[0]?.questionId ?? ''
}

/** @param {Task} task */
function decisionCard(task) {
  const { approvals, questions } = decisionsOf(task)
  const id = decisionIdOf(task)
  const waiting = approvals.length + questions.length
  const off = !isAwake(`${task.id} ${id}`)
  return waiting > 0 && h('section.decision', { key: id, id: 'decision', tabIndex: -1 },
    h('div.line', {},
      h('h3', {}, approvals.length ? ['The agent asks to use ', h('code', {}, approvals[0].toolName)] : 'The agent asks'),
      waiting > 1 && h('span.note', {}, `${waiting - 1} more after this`)),
    approvals.length ? approvalView(task, approvals[0], off) : questionsView(task, questions[0], off))
}

/** More blank space than any text needs, which could push the rest out of view, and blanks that pass for a space. */
const PADDING = /([ \t\n]{60,}|(?:\n[ \t]*){4,}|(?! )\p{Zs})/u

/** @param {string} text */
const unpadded = text => text.split(PADDING).map((part, i) => {
  if (i % 2 === 0) return part
  return part.length === 1 ? standIn(spelled(part)) : [standIn(`${part.length} blanks`), part.includes('\n') ? '\n' : ' ']
})

/** Shows the whole call, with what it runs or writes last, next to the buttons. @param {Task} task @param {Approval} approval @param {boolean} off */
function approvalView(task, approval, off) {
  // This goes by the tool, since the agent may add arguments that the tool ignores.
  const main = ['read', 'write', 'edit'].includes(approval.toolName) ? 'file_path' : 'command'
  const given = approval.arguments
  const parts = Object.entries(given && typeof given === 'object' ? given : { [main]: given ?? '(DSH does not say)' })
    .map(([name, value]) => ({ name, text: typeof value === 'string' ? value : JSON.stringify(value, null, 2) }))
    .filter(({ name, text }) => name !== 'justification' || !approval.reason.endsWith(text))
  const mainText = parts.find(part => part.name === main)?.text
  return [
    h('dl', {}, [{ name: 'reason', text: approval.reason }, ...parts.filter(part => part.name !== main)]
      .map(({ name, text }) => [h('dt', {}, unpadded(name)), h('dd', {}, unpadded(text))])),
    mainText !== undefined && h('pre.field.command', {}, unpadded(mainText)),
    h('div.row', {},
      actionButton(task, 'Reject', () => decide(task, approval, false), { off }),
      actionButton(task, 'Allow once', () => decide(task, approval, true), { primary: true, off: off || !server.mayAllow }),
      h('span.note', {}, server.mayAllow
        ? [mainText?.includes('\n') && `The ${main} has ${count(mainText.split('\n').length, 'line')}. `, 'Once allowed, it can run outside the sandbox.']
        : ['Under --approvals human, only a tab opened by a link can allow. Run ', h('code', {}, 'dshbridge settings --board'), ' for one.'])),
  ]
}

/** @param {Task} task @param {Questionnaire} asked @param {boolean} off */
function questionsView(task, asked, off) {
  const { answers } = draftOf(task)
  const given = asked.questions.map(question => answers[`${asked.questionId} ${question.id}`] ??= { selected: [], custom: '' })
  const open = given.filter(({ selected, custom }) => selected.length === 0 && !custom.trim()).length
  const send = () => answer(task, asked, given.map((draft, i) => ({ id: asked.questions[i].id, ...draft })))
  return [
    asked.questions.map((question, i) => questionView(question, given[i], `question-${i}`)),
    h('div.row', {},
      actionButton(task, 'Dismiss', () => answer(task, asked), { off }),
      actionButton(task, 'Answer', send, { primary: true, off: off || open > 0 }),
      h('span.note', { role: 'status' }, open > 0 && given.length > 1 && `${open} of ${given.length} questions ${open === 1 ? 'is' : 'are'} still open.`)),
  ]
}

/** @param {Question} question @param {Answer} draft @param {string} name */
function questionView({ header, question, detail, options = [], multiSelect }, draft, name) {
  /** A question with one answer takes a choice or words, not both. @param {Partial<typeof draft>} change */
  const edit = change => {
    Object.assign(draft, multiSelect ? {} : { selected: [], custom: '' }, change)
    render()
  }
  /** @param {string} label */
  const toggled = label => !multiSelect ? [label] : draft.selected.includes(label) ? draft.selected.filter(other => other !== label) : [...draft.selected, label]
  return h('fieldset', {},
    h('legend.prose', {}, header && `${header}: `, question),
    detail && h('pre.field', {}, detail),
    options.map(({ label, description }) => h('label', {},
      h('input', { type: multiSelect ? 'checkbox' : 'radio', name, checked: draft.selected.includes(label), onchange: () => edit({ selected: toggled(label) }) }),
      h('span', {}, label, description && h('span.note', {}, ` ${description}`)))),
    h('div.row', {}, h('input', {
      value: draft.custom, placeholder: 'In your own words', 'aria-label': 'In your own words',
      oninput: (/** @type {Event} */ event) => edit({ custom: fieldOf(event).value }),
    })))
}

