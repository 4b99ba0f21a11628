import { type Command, InvalidArgumentError, Option } from 'commander'
import { wholeNumber } from './service-commands.ts'

const list = (text: string) => text.split(/[\s,]+/).filter(Boolean)

function truth(text: string): boolean {
  if (text === 'true' || text === 'false') return text === 'true'
  throw new InvalidArgumentError('Expected true or false.')
}

export function addGatewayCommands(program: Command): void {
  const gateway = program.command('gateway').description('serve the page on which people sign in and open workspaces')
  // Each flag has a variable, so that one ConfigMap can hold an install's settings.
  const option = (flags: string, description: string) => {
    const made = new Option(flags, description)
    gateway.addOption(made.env(`LEASEHOLD_${made.name().toUpperCase().replaceAll('-', '_')}`))
    return made
  }
  const port = wholeNumber(0, 65535)
  option('--domain <domain>', 'the domain of the wildcard host; the page is at home.DOMAIN').makeOptionMandatory()
  option('--key-file <file>', 'its private keys, reloaded on change').makeOptionMandatory()
  option('--oidc-issuer <url>', 'the provider that the API server trusts').makeOptionMandatory()
  option('--oidc-client-id <id>', 'a client whose ID tokens the API server accepts').makeOptionMandatory()
  option('--oidc-client-secret-file <file>', "the client's secret, if it has one")
  option('--oidc-scopes <list>', 'default: those offered of email, profile, groups and offline_access').argParser(list)
  option('--oidc-parameters <query>', 'more for the authorization request, such as prompt=consent')
  option('--git-hosts <list>', 'the only hosts that it reads repositories from').argParser(list)
  option('--trust-dir <folder>', "holds each class's private CA, as CLASS.pem")
  option('--session-namespace <name>', 'where sessions are kept (default: leasehold-sessions)')
  option('--session-hours <hours>', 'the longest that a sign-in lasts (default: 168)').argParser(wholeNumber(1, 8760))
  option('--hub [boolean]', "be a fleet's entry point: send people on to their clusters' gateways").argParser(truth)
  option('--region-prefix <text>', "with --hub, how the group that names a person's region starts (default: region:)")
  option('--host <address>', 'address to listen on (default: 127.0.0.1)')
  option('--port <port>', 'port to listen on (default: 8080)').argParser(port)
  option('--health-port <port>', 'serve health and metrics on this port').argParser(port)
  option('--tls-cert <file>', 'serve HTTPS with this certificate chain, reloaded on change')
  option('--tls-key <file>', 'its private key')
  gateway
    .option('--kubeconfig <file>', "the gateway's own account (default: $KUBECONFIG, ~/.kube/config, the pod's)")
    .option('--context <name>', 'the kubeconfig context to use')
    .addHelpText(
      'after',
      `
Examples:
  leasehold gateway --domain dev.example.com --key-file keys.pem --git-hosts github.com \\
    --oidc-issuer https://id.example.com --oidc-client-id kubernetes --oidc-client-secret-file client-secret`,
    )
    .action(async (flags) => (await import('./gateway.ts')).serveGateway(flags))
  program
    .command('gateway-key')
    .description("make the gateway's key unless the file exists, and print the public keys for a WorkspaceClass")
    .argument('<file>', 'the file of private keys')
    .addHelpText('after', '\nExamples:\n  leasehold gateway-key keys.pem')
    .action(async (file) => (await import('./gateway-key.ts')).printKeys(file))
  program
    .command('gateway-read', { hidden: true })
    .action(async () => (await import('../gateway/source/job.ts')).runJob())
}
