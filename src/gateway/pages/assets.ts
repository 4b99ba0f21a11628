import type { FastifyInstance } from 'fastify'
import { digest } from '../../sdk/names.ts'
import { SCRIPT } from './script.ts'
import { STYLE } from './style.ts'

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#0b7a6b"/><path d="M8 18V7.5a1.5 1.5 0 0 1 1.5-1.5h5A1.5 1.5 0 0 1 16 7.5V18M5.5 18h13M13.3 12v1" fill="none" stroke="#fff" stroke-width="1.7" stroke-linecap="round"/></svg>`

const ASSETS = [
  ['/assets/icon.svg', 'image/svg+xml', ICON],
  ['/assets/style.css', 'text/css', STYLE],
  ['/assets/script.js', 'text/javascript', SCRIPT],
] as const

export const [ICON_PATH, STYLE_PATH, SCRIPT_PATH] = ASSETS.map(([path, , text]) => `${path}?${digest(text)}`)

export function addAssets(app: FastifyInstance): void {
  for (const [path, type, text] of ASSETS) {
    app.get(path, async ({ url }, reply) => {
      // During an upgrade, a replica can be asked for another release's.
      const current = [ICON_PATH, STYLE_PATH, SCRIPT_PATH].includes(url)
      if (current) reply.header('Cache-Control', 'max-age=31536000, immutable')
      return reply.type(`${type}; charset=utf-8`).send(text)
    })
  }
}
