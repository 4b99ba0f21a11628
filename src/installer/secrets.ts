import type { Kind } from 'leasehold/sdk'
import type { Manifest } from './manifest.ts'

export const Secret: Kind<Manifest> = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true }

export const HIDDEN = '(hidden)'
/** A shorter value is hidden only where it stands alone, or every word that held it would be lost. */
const SHORTEST_PART = 8

export const decoded = (base64: unknown) => Buffer.from(String(base64 ?? ''), 'base64').toString()

/** Values that must never be shown, in the forms that charts and error messages give them. */
export class Secrets {
  readonly #forms = new Set<string>()

  add(value: string, shortest = 1): void {
    const lines = value.split('\n').filter((line) => line.trim().length >= SHORTEST_PART)
    for (const part of [value, value.trim(), ...lines.map((line) => line.trim())]) {
      if (part.trim().length < shortest) continue
      const base64 = Buffer.from(part).toString('base64')
      for (const form of [part, base64, JSON.stringify(part).slice(1, -1), encodeURIComponent(part)])
        this.#forms.add(form)
    }
  }

  addAllOf({ data, stringData }: Manifest, shortest = 4): void {
    for (const value of Object.values(data ?? {})) {
      this.add(decoded(value), shortest)
      // A chart may have forgotten to encode it.
      this.add(String(value), SHORTEST_PART)
    }
    for (const value of Object.values(stringData ?? {})) this.add(String(value), shortest)
  }

  hide(text: string): string {
    const present = [...this.#forms].filter((form) => text.includes(form)).sort((a, b) => b.length - a.length)
    const patterns = present.map((form) => {
      const literal = form.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
      return form.length >= SHORTEST_PART ? literal : `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`
    })
    return patterns.length > 0 ? text.replace(new RegExp(patterns.join('|'), 'g'), HIDDEN) : text
  }
}
