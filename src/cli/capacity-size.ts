import { type Size, sizeOf } from '../capacity/size.ts'
import { toYaml } from '../files/index.ts'
import { parseQuantity } from '../sdk/index.ts'
import { demandOf, type SizeFlags } from './capacity-size-input.ts'
import { formatTable } from './table.ts'

const number = (value: number) => value.toLocaleString('en-US', { maximumFractionDigits: 2 })
const megabytes = (bytes: number) => `${number(bytes / 1e6)} MB`

function amount(name: string, quantity = '0'): string {
  const units = Number(parseQuantity(quantity).milli) / 1000
  return /memory|storage|hugepages/.test(name) ? `${number(units / 2 ** 30)} GiB` : number(units)
}

function tables({ clusters, limitedBy, nodes, totals, etcdBytes, workspaces, objects, limits }: Size): string[][][] {
  const resources = Object.keys(totals).filter((name) => name !== 'storage')
  return [
    [
      ['Clusters', `${clusters} (the nearest limit is ${limitedBy})`],
      ['Nodes', number(nodes)],
      ...resources.map((name) => [`Requested ${name}`, amount(name, totals[name])]),
      ['Storage', amount('storage', totals.storage)],
      ['Stored in etcd', megabytes(etcdBytes)],
    ],
    [
      ['WORKSPACE', 'COUNT', 'RUNNING', ...resources.map((name) => name.toUpperCase()), 'PER NODE', 'LIMITED BY'],
      ...workspaces.map((each) => [
        each.name,
        number(each.count),
        number(each.running),
        ...resources.map((name) => amount(name, each.needs[name])),
        number(each.perNode),
        each.limitedBy,
      ]),
    ],
    [
      ['KIND', 'COUNT', 'STORED'],
      ...Object.entries(objects).map(([kind, { count, bytes, assumed }]) => [
        kind,
        number(count),
        megabytes(bytes) + (assumed ? ' (assumed)' : ''),
      ]),
    ],
    [
      ['LIMIT', 'NEEDED', 'PER CLUSTER'],
      ...limits.map(({ name, needed, most }) =>
        name === 'etcd'
          ? [name, megabytes(needed), `${megabytes(most)}, half of its quota`]
          : [name, number(needed), number(most)],
      ),
    ],
  ]
}

export async function printSize(files: string[], flags: SizeFlags): Promise<void> {
  const demand = await demandOf(files, flags)
  const size = sizeOf(demand)
  if (flags.output === 'yaml') process.stdout.write(toYaml(size))
  else console.log(flags.output ? JSON.stringify(size, null, 2) : tables(size).map(formatTable).join('\n\n'))
  const tooLarge = size.workspaces
    .filter(({ perNode }) => perNode === 0)
    .map(({ name, needs, limitedBy }) => {
      const figures = `it needs ${limitedBy}=${needs[limitedBy]}, and a node has ${demand.node[limitedBy] ?? 'none'}`
      return `${name} is larger than a node, and is left out of the node count: ${figures}`
    })
  if (tooLarge.length > 0) throw new Error(tooLarge.join('\n'))
}
