/** Every page works without it. It keeps the list fresh, and follows a start. */
export const SCRIPT = `
const all = (selector, root = document) => [...root.querySelectorAll(selector)]
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

function showTimes() {
  for (const time of all('time')) time.title = new Date(time.dateTime).toLocaleString()
}

async function keepFresh(list) {
  let shown = list.innerHTML
  for (;;) {
    await sleep(list.querySelector('.busy') ? 1000 : 4000)
    if (document.hidden || !getSelection().isCollapsed) continue
    const answer = await fetch(location.pathname).catch(() => undefined)
    if (answer?.status === 401) return location.reload()
    if (!answer?.ok) continue
    const fresh = new DOMParser().parseFromString(await answer.text(), 'text/html').getElementById(list.id)
    if (!fresh || fresh.innerHTML === shown) continue
    shown = fresh.innerHTML
    const focused = list.contains(document.activeElement) && document.activeElement
    const card = focused && focused.closest('li[id]')
    const open = all('details[open]', list).map(({ id }) => id)
    list.replaceChildren(...fresh.childNodes)
    for (const id of open) document.getElementById(id)?.setAttribute('open', '')
    const near = card && document.getElementById(card.id)
    const controls = near ? all('a, button, summary', near) : []
    const same = controls.find(({ textContent }) => textContent === focused.textContent) ?? controls[0]
    same?.focus({ preventScroll: true })
    showTimes()
  }
}

async function follow(form) {
  const steps = document.getElementById('steps')
  const show = (said) => {
    const text = said.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())
    if (!all('li', steps).some((step) => step.textContent === text)) steps.append(Object.assign(document.createElement('li'), { textContent: text }))
  }
  const fail = (text) => {
    Object.assign(document.getElementById('trouble'), { textContent: text, hidden: false })
    steps.classList.remove('going')
    form.hidden = false
    document.getElementById('promise').hidden = true
  }
  form.hidden = true
  steps.classList.add('going')
  show('Asking it to start')
  const asked = await fetch(form.dataset.wake, { method: 'POST' }).catch(() => undefined)
  if (!asked?.ok) return fail(asked?.status === 403 ? 'The cluster refused to start it. Press Start to see why.' : 'It could not be started.')
  const events = new EventSource(form.dataset.progress)
  events.onerror = async () => {
    if (events.readyState === EventSource.CLOSED) fail('The connection was lost.')
  }
  events.onmessage = ({ data }) => {
    const { step, trouble } = JSON.parse(data)
    if (step) return show(step)
    events.close()
    if (trouble) fail(trouble)
    else location.replace(location.pathname + location.search)
  }
}

showTimes()
for (const list of all('[data-live]')) keepFresh(list)
for (const form of all('form[data-wake]')) follow(form)
`
