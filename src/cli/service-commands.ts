import { type Command, InvalidArgumentError, Option } from 'commander'
import { DEFAULT_BODY_MIB, DEFAULT_DELAY_MS } from '../server/limits.ts'
import { withHookOption } from './hook-option.ts'
import { outputOption } from './output.ts'

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`)
  }
}

function addServe(program: Command): void {
  const port = wholeNumber(0, 65535)
  const levels = ['debug', 'info', 'warn', 'error', 'silent']
  withHookOption(program.command('serve'))
    .description('serve the hooks over HTTPS')
    .option('--host <address>', 'address to listen on', '127.0.0.1')
    .option('--port <port>', 'port to listen on; 0 picks a free one', port, 8443)
    .option('--tls-cert <file>', 'certificate chain, reloaded on change (default: a throwaway one)')
    .option('--tls-key <file>', 'its private key')
    .option('--client-ca <file>', 'admit only clients with a certificate from these CAs')
    .option('--token-file <file>', 'admit only clients with one of these bearer tokens, one a line')
    .option('--allow-unauthenticated', 'listen off loopback with neither of those')
    .option('--health-port <port>', 'also serve health and metrics on this port, over plain HTTP', port)
    .option('--health-host <address>', 'address of that port (default: as --host)')
    .option('--max-body-mib <size>', 'largest call from Metacontroller', wholeNumber(1, 500), DEFAULT_BODY_MIB)
    .option('--max-delay-ms <time>', 'answer 429 while calls wait longer', wholeNumber(1, 600_000), DEFAULT_DELAY_MS)
    .option('--trace-percent <share>', 'export this share of calls as OpenTelemetry spans', wholeNumber(0, 100))
    .addOption(new Option('--log-level <level>', 'least level to log').choices(levels).default('info'))
    .addHelpText(
      'after',
      `
Examples:
  leasehold serve
  leasehold serve --hook ./my-hook.js
  leasehold serve --host 0.0.0.0 --tls-cert tls.crt --tls-key tls.key --client-ca ca.crt --health-port 8080`,
    )
    .action(async (flags) => (await import('./serve.ts')).serve(flags))
  program
    .command('certificate')
    .description('write a self-signed certificate for serving on loopback')
    .requiredOption('--tls-cert <file>', 'where to write the certificate')
    .requiredOption('--tls-key <file>', 'where to write its private key')
    .option('--force', 'replace files that exist')
    .addHelpText('after', '\nExamples:\n  leasehold certificate --tls-cert tls.crt --tls-key tls.key')
    .action(async (flags) => (await import('./serve-certificate.ts')).writeCertificate(flags))
}

export function addServiceCommands(program: Command): void {
  withHookOption(program.command('render'))
    .description('print the objects that our kinds become, without a cluster')
    .argument('<file...>', 'YAML or JSON files, folders of them, a devfile or devcontainer.json, or - for stdin')
    .addOption(outputOption())
    .option(
      '--image <[name=]image>',
      'an image in place of one that a devfile or devcontainer.json builds; repeatable',
      (image, earlier: string[] = []) => [...earlier, image],
    )
    .option('--read-untracked', 'let a devfile or devcontainer.json read and print files that are not in Git')
    .addHelpText(
      'after',
      `
Examples:
  leasehold render tenant.yaml tier.yaml
  leasehold render devfile.yaml -o json
  kubectl get tenants,tiers -o yaml | leasehold render -`,
    )
    .action(async (paths, flags) => (await import('./render.ts')).renderFiles(paths, flags))
  addServe(program)
}
