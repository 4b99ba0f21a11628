import { MOST_CALL_NESTING } from './limits.ts'
import { Refusal } from './refusal.ts'
import type { RepeatedParts } from './repeated-parts.ts'

const [QUOTE, BACKSLASH] = [0x22, 0x5c]
/** What each byte adds to the depth. */
const STEPS = Int8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte)
  return Number('[{'.includes(character)) - Number(']}'.includes(character))
})

function isTooDeep(bytes: Buffer): boolean {
  // Each level takes two bytes, so most calls need no look.
  if (bytes.length <= 2 * MOST_CALL_NESTING) return false
  let depth = 0
  for (let at = 0; at < bytes.length && depth <= MOST_CALL_NESTING; at++) {
    depth += STEPS[bytes[at] as number] as number
    if (bytes[at] !== QUOTE) continue
    for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++
  }
  return depth > MOST_CALL_NESTING
}

const decoder = new TextDecoder()

/** Unlike Fastify's parser, this names the fault, and takes `__proto__` for the plain key that it is in Kubernetes. */
export function parseJsonBody(bytes: Buffer, repeated: RepeatedParts): unknown {
  if (isTooDeep(bytes)) throw new Refusal(400, `the body is nested more than ${MOST_CALL_NESTING} levels deep`)
  try {
    return repeated.parse(bytes) ?? JSON.parse(decoder.decode(bytes))
  } catch (error) {
    throw new Refusal(400, `the body is not JSON: ${(error as Error).message}`)
  }
}

export function serializeAnswer(answer: unknown): string {
  try {
    return JSON.stringify(answer)
  } catch (error) {
    if (error instanceof RangeError) throw new Refusal(400, 'the body is nested too deeply to be answered')
    throw error
  }
}
