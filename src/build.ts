import { rm } from 'node:fs/promises'
import { type BuildOptions, build } from 'esbuild'

// One bundle with lazy chunks: the command starts fast, and the image needs no node_modules.
const outdir = process.argv[2] ?? 'dist'
await rm(`${outdir}/chunks`, { recursive: true, force: true })
const common: BuildOptions = {
  outdir,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // jsonc-parser's CommonJS build loads its parts by computed names, which no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  // V8 keeps each script's text, at two bytes a character if one comment is not ASCII.
  minifyWhitespace: true,
  legalComments: 'external',
  lineLimit: 200,
  logLevel: 'warning',
}
await build({
  ...common,
  entryPoints: { leasehold: 'src/cli/main.ts', installer: 'src/installer/main.ts', sdk: 'src/sdk/index.ts' },
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  banner: {
    js: "import { createRequire as createBundleRequire } from 'node:module'; const require = createBundleRequire(import.meta.url);",
  },
})
// One file, which is all that the agent's image takes. As a module it would hold 7 MiB more, because importing
// node:http loads the whole fetch client.
await build({ ...common, entryPoints: { agent: 'src/agent/main.ts' }, format: 'cjs', outExtension: { '.js': '.cjs' } })
