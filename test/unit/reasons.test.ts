import t from 'tap'
import ts from 'typescript'
import { hooks } from '../../hooks/index.ts'
import { reasonsOf, SDK_REASONS } from '../../src/manifests/reference-reasons.ts'
import { filesUnder, read } from '../support/sources.ts'

/** The functions that are given a reason: at which argument, and for which state if that is fixed. */
const GIVERS: Record<string, [number, string?]> = {
  ready: [1, 'Ready'],
  resting: [0, 'Resting'],
  reconciling: [0, 'Reconciling'],
  stalled: [0, 'Stalled'],
  stall: [0, 'Stalled'],
  Stall: [0, 'Stalled'],
  reader: [1, 'Stalled'],
  Refusal: [0, 'Stalled'],
  problemOf: [0],
}

function textsOf(node: ts.Node | undefined): string[] {
  if (!node) return []
  if (ts.isStringLiteral(node)) return [node.text]
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(textsOf)
  return ts.isBinaryExpression(node) ? [node.left, node.right].flatMap(textsOf) : []
}

/** `given` are the words that the code uses as reasons, and `quoted` all the words that it quotes. */
function scan(folders: string[]) {
  const given: { reason: string; state?: string }[] = []
  const quoted = new Set<string>()
  const visitCall = (node: ts.CallExpression | ts.NewExpression) => {
    const name = node.expression.getText().split('.').at(-1) ?? ''
    const kind = node.arguments?.[0]?.getText()
    // The SDK words these from the kind of a related object.
    if (/related\.(require|get|list)$/.test(node.expression.getText())) quoted.add(`${kind}Invalid`)
    if (name === 'require') {
      given.push({ reason: `${kind}NotFound`, state: 'Stalled' })
      quoted.add(`${kind}NotFound`)
    }
    const [index, state] = Object.hasOwn(GIVERS, name) ? (GIVERS[name] as [number, string?]) : [-1]
    given.push(...textsOf(node.arguments?.[index]).map((reason) => ({ reason, state })))
  }
  const visit = (node: ts.Node) => {
    if (ts.isStringLiteral(node)) quoted.add(node.text)
    if (ts.isPropertyAssignment(node) && node.name.getText() === 'reason') {
      given.push(
        ...textsOf(node.initializer)
          .filter((text) => /^[A-Z]\w+$/.test(text))
          .map((reason) => ({ reason })),
      )
    }
    if (ts.isCallExpression(node) || ts.isNewExpression(node)) visitCall(node)
    ts.forEachChild(node, visit)
  }
  for (const file of folders.flatMap(filesUnder).filter((file) => /(?<!reasons)\.ts$/.test(file))) {
    visit(ts.createSourceFile(file, read(file), ts.ScriptTarget.Latest, true))
  }
  return { given, quoted }
}

/** Where each group of hooks gets its reasons. `borrows` is code that it calls, and of whose reasons it has only some. */
const SOURCES = [
  { kinds: ['Tenant'], folders: ['hooks/tenant'], borrows: ['hooks/tier'] },
  { kinds: ['Tier'], folders: ['hooks/tier'] },
  {
    kinds: ['Workspace'],
    folders: ['hooks/workspace', 'src/agent'],
    // Those of a stop, and one that only the command line sees.
    notConditions: ['Idle', 'MaxRunTime', 'Scheduled', 'CommandNotFound'],
  },
  { kinds: ['Headroom'], folders: ['hooks/headroom'], borrows: ['hooks/workspace'] },
  { kinds: ['VirtualCluster'], folders: ['hooks/virtual-cluster'] },
  { kinds: ['Addon', 'ClusterAddon'], folders: ['hooks/addon', 'src/installer'], notConditions: ['InvalidResult'] },
  { kinds: ['FleetTenant', 'TenantPlacement', 'MemberCluster'], folders: ['hooks/fleet'] },
]

t.test('each reason in the source is in its catalogue, and each in a catalogue is in the source', async (t) => {
  t.same(
    SOURCES.flatMap(({ kinds }) => kinds).sort(),
    hooks.map(({ parent }) => parent.kind).sort(),
    'every hook is here',
  )
  for (const { kinds, folders, borrows = [], notConditions = [] } of SOURCES) {
    const group = hooks.filter(({ parent }) => kinds.includes(parent.kind))
    const listed = group.flatMap(reasonsOf)
    const isListed = ({ reason, state }: { reason: string; state?: string }) =>
      notConditions.includes(reason) ||
      listed.some((entry) => entry.reason === reason && entry.state === (state ?? entry.state))
    t.same(
      scan(folders).given.filter((given) => !isListed(given)),
      [],
      `reasons of ${kinds} to add to reasons.ts`,
    )
    const { quoted } = scan([...folders, ...borrows])
    const declared = group.flatMap(({ behaviour }) => Object.values(behaviour.reasons ?? {}).flatMap(Object.keys))
    t.same(
      declared.filter((reason) => !quoted.has(reason) && !(reason in SDK_REASONS.Ready)),
      [],
      `reasons of ${kinds} to remove from reasons.ts`,
    )
  }
  // Only rendering tells of an unknown field: the API server lets none through.
  const ofSdk = new Set([...scan(['src/sdk']).given.map(({ reason }) => reason), 'Ready'])
  t.same([...ofSdk].sort(), [...Object.values(SDK_REASONS).flatMap(Object.keys), 'UnknownField'].sort())
})
