import { subscribe } from 'node:diagnostics_channel'
import { appendFileSync } from 'node:fs'

// Preloaded into a hook server, this appends each call to a file, with the very bytes that Metacontroller sent.

const MOST_BYTES = 200_000
const file = new URL(import.meta.url).searchParams.get('file')
subscribe('fastify.initialization', ({ fastify }) => {
  fastify.addHook('preParsing', ({ method, url }, _reply, payload, done) => {
    const chunks = []
    const record = () => {
      const body = Buffer.concat(chunks).toString()
      if (body.length < MOST_BYTES) appendFileSync(file, `${JSON.stringify({ url, now: new Date(), body })}\n`)
    }
    if (method === 'POST') payload.on('data', (chunk) => chunks.push(chunk)).on('end', record)
    done(null, payload)
  })
})
