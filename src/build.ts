import { rm } from 'node:fs/promises'
import { build } from 'esbuild'

// One bundle with lazy chunks: the command starts fast, and the image needs no node_modules.
const outdir = process.argv[2] ?? 'dist'
await rm(`${outdir}/chunks`, { recursive: true, force: true })
await build({
  entryPoints: { leasehold: 'src/cli/main.ts', sdk: 'src/sdk/index.ts' },
  outdir,
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // jsonc-parser's CommonJS build loads its parts by computed names, which no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  banner: {
    js: "import { createRequire as createBundleRequire } from 'node:module'; const require = createBundleRequire(import.meta.url);",
  },
  logLevel: 'warning',
})
