export const STYLE = `
:root {
  --page: #f6f7f8; --card: #fff; --text: #17212b; --soft: #556270; --line: #dadfe4; --edge: #7d8894;
  --accent: #0b6f61; --on-accent: #fff; --good: #136c34; --busy: #855600; --bad: #b3261e;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #10151a; --card: #192027; --text: #e7ecf0; --soft: #9daab6; --line: #2d3741; --edge: #6b7885;
    --accent: #55cdb8; --on-accent: #06231e; --good: #63d18a; --busy: #edbb58; --bad: #ff948b;
  }
}
* { box-sizing: border-box }
[hidden] { display: none !important }
body { margin: 0; font: 15px/1.5 system-ui, sans-serif; background: var(--page); color: var(--text); overflow-wrap: anywhere }
a { color: var(--accent) }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
.skip { position: absolute; left: -100vw; background: var(--card); padding: .5rem }
.skip:focus { left: 0 }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 0 1.5rem; min-height: 3.25rem; padding: 0 max(1rem, 50vw - 27rem); background: var(--card); border-bottom: 1px solid var(--line) }
.brand { display: flex; align-items: center; gap: .5rem; font-weight: 650; color: inherit; text-decoration: none }
nav { display: flex; gap: 1.25rem }
nav a { padding: .9rem 0 .8rem; color: var(--soft); text-decoration: none; border-bottom: 2px solid transparent }
nav a:hover, nav a[aria-current] { color: var(--text) }
nav a[aria-current] { border-color: var(--accent) }
.account { display: flex; align-items: center; gap: .25rem; margin-left: auto; color: var(--soft) }
main { max-width: 56rem; margin: 0 auto; padding: 1.75rem 1rem 3rem }
.title { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .75rem; margin-bottom: 1.25rem }
h1 { margin: 0; font-size: 1.5rem; letter-spacing: -.01em }
h2 { margin: 1.75rem 0 .75rem; font-size: 1.05rem }
h3, .card h2 { margin: 0; font-size: 1.05rem }
p { margin: .75rem 0 }
.soft, small { color: var(--soft) }
.cards { display: grid; gap: .75rem; margin: 0; padding: 0; list-style: none }
.card { min-width: 0; padding: 1rem 1.15rem; background: var(--card); border: 1px solid var(--line); border-radius: 10px }
.card + .card:not(li) { margin-top: .75rem }
.card p { margin: .35rem 0 0 }
.empty { padding: 2.5rem 1rem; text-align: center }
.row { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem .75rem }
form.row { align-items: end }
form.row button { margin-bottom: .15rem; height: 2.55rem }
.actions { display: flex; flex-wrap: wrap; gap: .5rem }
.row .actions { margin-left: auto }
.card > .actions, form > .actions { margin-top: 1rem }
.state { font-size: .85rem; font-weight: 550; color: var(--soft) }
.state::before { content: ''; display: inline-block; width: .55em; height: .55em; margin-right: .45em; border-radius: 50%; background: currentColor }
.good { color: var(--good) } .busy { color: var(--busy) } .bad { color: var(--bad) }
.note { padding: .55rem .8rem; border-left: 3px solid; border-radius: 4px; background: color-mix(in srgb, currentColor 9%, transparent); white-space: pre-wrap }
.note.warning { color: var(--busy) }
.card .note { margin-top: .6rem }
button, .button { display: inline-block; padding: .4rem .85rem; font: inherit; font-weight: 550; color: var(--text); text-decoration: none; white-space: nowrap; background: var(--card); border: 1px solid var(--line); border-radius: 7px; cursor: pointer }
button:hover, .button:hover { border-color: var(--edge) }
.primary { color: var(--on-accent); background: var(--accent); border-color: var(--accent) }
.danger { color: var(--card); background: var(--bad); border-color: var(--bad) }
.quiet { color: var(--soft); background: none; border-color: transparent }
label { display: block; margin-top: .9rem; font-weight: 550 }
label:first-child { margin-top: 0 }
label small { display: block; font-weight: 400 }
input, select, textarea { display: block; width: 100%; margin: .25rem 0 .15rem; padding: .5rem .6rem; font: inherit; font-weight: 400; color: inherit; background: var(--card); border: 1px solid var(--edge); border-radius: 7px }
input, select { height: 2.55rem }
input[type=checkbox] { display: inline; width: auto; height: auto; margin-right: .5rem }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)); gap: 0 1rem }
.columns label:first-child { margin-top: .9rem }
textarea, pre, code { font-family: ui-monospace, monospace; font-size: .88em }
pre { max-height: 20rem; margin: .5rem 0; padding: .7rem; overflow: auto; white-space: pre-wrap; background: var(--page); border-radius: 7px }
details { margin-top: .6rem }
summary { width: fit-content; color: var(--soft); cursor: pointer }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .4rem 1.5rem; margin: 0 }
dt { grid-column: 1; color: var(--soft) } dd { grid-column: 2; min-width: 0; margin: 0 }
#steps { margin: 0; padding: 0; list-style: none }
#steps li { padding: .2rem 0; color: var(--soft) }
#steps li::before { content: '✓'; display: inline-block; width: 1em; margin-right: .6em; color: var(--good) }
#steps li:last-child { color: var(--text) }
#steps li:last-child::before { content: '✕'; color: var(--bad) }
#steps.going li:last-child::before { content: ''; height: 1em; vertical-align: -.12em; box-sizing: border-box; border: 2px solid var(--line); border-top-color: var(--accent); border-radius: 50%; animation: turn 1s linear infinite }
@keyframes turn { to { rotate: 1turn } }
@media (prefers-reduced-motion) { #steps.going li:last-child::before { animation: none } }
@media (max-width: 44rem) {
  nav { order: 1; width: 100% }
  nav a { padding-top: .4rem }
  .account span { display: none }
  .row .actions { width: 100%; margin: 0 }
  button, .button { padding: .55rem .6rem }
  .actions { gap: .4rem }
  input, select, textarea { font-size: 16px }
  dl { display: block } dt { margin-top: .5rem }
}
`
