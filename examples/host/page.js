// Text from the session reaches the page only through `textContent` and `append`, never as markup.

/** @import { CodexEvent, Condition, Size } from 'codex-headless-client' */

const token = encodeURIComponent(location.hash.slice(1))
const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id))
const [transcript, conditions, status] = [byId('transcript'), byId('conditions'), byId('status')]
const prompt = /** @type {HTMLTextAreaElement} */ (byId('prompt'))

/** @type {import('@xterm/xterm').Terminal} */
const terminal = new (Reflect.get(window, 'Terminal'))({ fontSize: 13 })
terminal.open(byId('terminal'))

/** @type {Map<string, HTMLElement>} */
const messages = new Map()

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {HTMLElement} parent
 * @param {Tag} tag
 */
function add(parent, tag, textContent = '', className = '') {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent, className }))
}

/**
 * Resolves to whether it worked, and shows why not.
 * @param {string} action
 */
async function post(action, body = {}) {
  try {
    const request = { method: 'POST', body: JSON.stringify(body) }
    const response = await fetch(`/${action}?token=${token}`, request)
    if (!response.ok) throw new Error(await response.text())
    return true
  } catch (error) {
    status.textContent = String(error)
    return false
  }
}

/** @param {Condition} condition */
function showCondition({ id, kind, state, actions }) {
  if (kind === 'codex.approval') {
    add(conditions, 'h2', state.title || 'Codex asks for approval')
    const permissions = state.permissions && JSON.stringify(state.permissions)
    const asked = [state.command, ...state.paths, state.host, permissions]
    add(conditions, 'pre', asked.filter(Boolean).join('\n'))
    if (!state.exact) add(conditions, 'p', 'This was read off the screen, and may be incomplete.')
  } else if (kind === 'codex.trust-dialog') {
    add(conditions, 'h2', `Trust ${state.workspace ?? 'this folder'}?`)
  } else {
    add(conditions, 'h2', kind === 'codex.question' ? state.question : state.title)
  }
  for (const { id: action, label } of actions) {
    const button = add(conditions, 'button', label)
    button.value = action
    button.onclick = () => {
      const text = action === 'text' ? window.prompt(label) : undefined
      if (text !== null) post('answer', { id, action, text })
    }
  }
}

/** @param {CodexEvent | { type: 'reset', size: Size, repaint: string }} event */
function show(event) {
  switch (event.type) {
    case 'reset':
      messages.clear()
      transcript.replaceChildren()
      conditions.replaceChildren()
      terminal.reset()
      terminal.resize(event.size.cols, event.size.rows)
      return terminal.write(event.repaint)
    case 'pty_data':
      return terminal.write(event.data)
    case 'user_message':
      return add(transcript, 'p', event.text, 'user')
    case 'turn_delta': {
      const key = `${event.turnId} ${event.messageIndex}`
      if (!messages.has(key)) messages.set(key, add(transcript, 'p', '', 'assistant'))
      return messages.get(key)?.append(event.textDelta)
    }
    case 'tool_started':
      return add(transcript, 'p', event.label, 'tool')
    case 'turn_completed':
      if (event.status === 'completed') return
      return add(transcript, 'p', event.error?.message ?? event.status, 'problem')
    case 'warning':
      return add(transcript, 'p', event.message, 'problem')
    case 'conditions':
      conditions.replaceChildren()
      return Object.values(event.conditions).forEach(showCondition)
    case 'ready':
    case 'activity':
      return status.replaceChildren(('status' in event && event.status) || 'Ready')
    case 'exit':
      events.close()
      conditions.replaceChildren()
      return status.replaceChildren('Codex has exited')
  }
}

const events = new EventSource(`/events?token=${token}`)
events.addEventListener('message', message => show(JSON.parse(message.data)))
events.onerror = () =>
  status.replaceChildren('Not connected. Open the address that the host printed.')

// Keys, not `onData`: that also carries answers to terminal queries, which the session gives itself.
// One request at a time keeps them in order.
let typing = Promise.resolve(true)
terminal.onKey(({ key }) => (typing = typing.then(() => post('keys', { data: key }))))

byId('interrupt').onclick = () => post('interrupt')
byId('composer').onsubmit = async event => {
  event.preventDefault()
  const text = prompt.value
  prompt.value = ''
  if (!(await post('prompt', { text }))) prompt.value ||= text
}
