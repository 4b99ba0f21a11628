import { access } from 'node:fs/promises'
import { register } from 'node:module'
import { pathToFileURL } from 'node:url'
import { type Hook, isRecord } from '../sdk/index.ts'
import { asFileError } from './disk.ts'
import { FileError } from './source.ts'

/** A hook then needs no node_modules beside it, and its Stalls are of the very class that the server looks for. */
function lendOurSdk(): void {
  const sdk = JSON.stringify(import.meta.resolve('leasehold/sdk'))
  const resolver = `export const resolve = (name, context, next) => next(name === 'leasehold/sdk' ? ${sdk} : name, context)`
  register(`data:text/javascript,${encodeURIComponent(resolver)}`)
}

function isHook(value: unknown): value is Hook {
  return isRecord(value) && typeof value.installName === 'string' && isRecord(value.behaviour)
}

async function hooksIn(file: string): Promise<Hook[]> {
  await access(file).catch((error) => Promise.reject(asFileError(file, error)))
  const exported: object = await import(pathToFileURL(file).href).catch((error) => {
    const advice = error instanceof SyntaxError ? ` (\`node --check ${file}\` shows where)` : ''
    throw new FileError(file, `cannot be loaded: ${error}${advice}`)
  })
  const hooks = Object.values(exported).flat().filter(isHook)
  if (hooks.length === 0) throw new FileError(file, 'exports no hook: export the value that defineHook returns')
  return hooks
}

/** Runs the modules, and returns the hooks that they export, singly or in arrays. */
export async function importHooks(files: readonly string[], builtIn: readonly Hook[]): Promise<Hook[]> {
  lendOurSdk()
  const found = new Set<Hook>()
  for (const file of files) {
    for (const hook of await hooksIn(file)) {
      const namesake = [...builtIn, ...found].find((other) => other !== hook && other.name === hook.name)
      if (namesake) {
        const { kind, apiVersion } = namesake.parent
        throw new FileError(file, `the route /${hook.name} is taken by ${kind} of ${apiVersion}: rename your kind`)
      }
      found.add(hook)
    }
  }
  return [...found]
}
