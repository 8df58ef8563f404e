// Views describe the page, and patch changes only what differs. So focus, selections and scroll
// positions outlast an update. All text passes through h, which lets none of it hide.

/**
 * @typedef {{tag: string, key: string, props: Record<string, unknown>, children: (View | string)[]}} View
 * @typedef {View | string | false | undefined | Children} Child
 * @typedef {readonly Child[]} Children
 */

/** Characters that draw nothing, or reorder the text around them. Emoji and some scripts need a joiner after a letter or symbol. */
const HIDDEN = /(?![\n\t]|(?<=[^\0-\x7f])(?<=[\p{L}\p{M}\p{S}])(?:[\u200c\u200d]|(?<!\ufe0f)\ufe0f))([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{DI}])/gu

/** @param {string} character */
const spelled = character => character === '\r' ? '\\r' : character.replace(/[^]/g, unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** What the page says in place of some text. @param {string} text @returns {View} */
const standIn = text => ({ tag: 'mark', key: 'mark', props: {}, children: [text] })

/** @param {Child} child @returns {(View | string)[]} */
function flatten(child) {
  if (!child) return []
  if (typeof child === 'string') return child.split(HIDDEN).map((part, i) => i % 2 ? standIn(spelled(part)) : part).filter(Boolean)
  return 'tag' in child ? [child] : child.flatMap(flatten)
}

/**
 * Describes an element. One is never reused for another name or key.
 * @param {string} name A tag with its classes, such as p.note
 * @param {Record<string, unknown>} props The element's properties, its aria- attributes, and a key.
 * @param {...Child} children
 * @returns {View}
 */
function h(name, { key = '', ...props }, ...children) {
  const [tag, ...classes] = name.split('.')
  if (classes.length) props.className = classes.join(' ')
  return { tag, key: `${name} ${key}`, props, children: flatten(children) }
}

/** @type {WeakMap<Node, View | string>} */
const drawn = new WeakMap()

/** @param {View | string | undefined} view */
const keyOf = view => typeof view === 'object' ? view.key : ''

/** Makes an element's children match views. @param {Element} parent @param {(View | string)[]} views */
function patch(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map()
  for (const node of [...parent.childNodes].reverse()) {
    const key = keyOf(drawn.get(node))
    if (!spare.get(key)?.push(node)) spare.set(key, [node])
  }
  const nodes = views.map(view => spare.get(keyOf(view))?.pop() ?? (typeof view === 'string' ? new Text() : document.createElement(view.tag)))
  for (const node of [...spare.values()].flat()) node.remove()
  let next = parent.firstChild
  nodes.forEach((node, i) => {
    patchNode(node, views[i])
    if (node === next) next = node.nextSibling
    else parent.insertBefore(node, next)
  })
}

/** @param {Node} node @param {View | string} view */
function patchNode(node, view) {
  const before = drawn.get(node)
  if (before === view) return
  drawn.set(node, view)
  if (typeof view === 'string') {
    node.textContent = view
    return
  }
  const target = /** @type {Element & Record<string, unknown>} */ (node)
  for (const [name, given] of Object.entries(view.props)) {
    const value = typeof given === 'string' && name !== 'value' ? given.replace(HIDDEN, spelled) : given
    if (name.startsWith('aria-')) target.setAttribute(name, String(value))
    else if (name === 'style') /** @type {HTMLElement} */ (node).style.cssText = String(value)
    // A default can equal the value and yet mean less: a heading takes the focus only once its tabIndex is set.
    else if (before === undefined || target[name] !== value) target[name] = value
  }
  patch(target, view.children)
}

/** @param {Event} event */
const fieldOf = event => /** @type {HTMLInputElement} */ (event.target)

/** @param {string} path */
const oneLine = path => path.replaceAll('\n', '\\n')

/** @param {number} n @param {string} noun */
const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`

