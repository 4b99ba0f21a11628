import { readFileSync } from 'node:fs'
import { fastify } from 'fastify'

// The yardstick: a bare route for each case, which parses the body and returns a constant.
// It is plain JavaScript, so that no loader adds to its time or memory.

const [cert, key, answers] = process.argv.slice(2).map((path) => readFileSync(path, 'utf8'))
const app = fastify({
  http2: true,
  https: { cert, key, allowHTTP1: true },
  bodyLimit: 2 ** 26,
  // Our server skips these scans, so the yardstick must not pay for them.
  onProtoPoisoning: 'ignore',
  onConstructorPoisoning: 'ignore',
})
app.server.on('session', (session) => session.setLocalWindowSize(2 ** 19))
for (const [index, text] of JSON.parse(answers).entries()) {
  const constant = JSON.parse(text)
  app.post(`/${index}`, (_request, reply) => {
    reply.send(constant)
  })
}
console.log(JSON.stringify({ url: await app.listen({ host: '127.0.0.1', port: 0 }) }))
