import type { KubeObject } from './objects.ts'

function covers(observed: unknown, desired: unknown): boolean {
  if (desired === observed || desired === undefined) return true
  if (typeof desired !== 'object' || typeof observed !== 'object' || !desired || !observed) return false
  if (Array.isArray(desired) && (observed as unknown[]).length !== desired.length) return false
  for (const key in desired) {
    if (!covers((observed as Record<string, unknown>)[key], (desired as Record<string, unknown>)[key])) return false
  }
  return true
}

/** True once the observed child has every field of the desired one. Other people's fields do not count. */
export function isApplied(desired: KubeObject, observed: KubeObject | undefined): boolean {
  return covers(observed, desired)
}
