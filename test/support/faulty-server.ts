import { parseArgs } from 'node:util'
import { hooks } from '../../hooks/index.ts'
import { createLogger } from '../../src/server/log.ts'
import { startServer } from '../../src/server/server.ts'

// The shipped hooks, except that a sync throws for a parent with the annotation example.com/crash.
const faulty = hooks.map((hook) => {
  const sync = (context) => {
    if (context.parent.metadata.annotations?.['example.com/crash']) throw new TypeError('a fault in the hook')
    return hook.behaviour.sync(context)
  }
  return { ...hook, behaviour: { ...hook.behaviour, sync } }
})

const { values } = parseArgs({
  options: Object.fromEntries(['port', 'health-port', 'tls-cert', 'tls-key'].map((flag) => [flag, { type: 'string' }])),
})
await startServer({
  hooks: faulty,
  log: createLogger('info'),
  host: '127.0.0.1',
  port: Number(values.port),
  healthPort: Number(values['health-port']),
  tlsCert: values['tls-cert'],
  tlsKey: values['tls-key'],
})
