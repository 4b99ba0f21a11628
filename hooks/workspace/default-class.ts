import { TOOLS } from './layout.ts'

const CODE_SERVER = `${TOOLS}/run-node "$LEASEHOLD_EDITOR/lib/node" "$LEASEHOLD_EDITOR"`

const size = (name: string, cpu: string, memory: string, mostMemory: string) => ({
  name,
  resources: { requests: { cpu, memory }, limits: { memory: mostMemory } },
})

/** The shipped class. Other classes get these fields as defaults. */
export const DEFAULT_CLASS = {
  defaultImage: 'mcr.microsoft.com/devcontainers/base:bookworm',
  agentImage: 'localhost/leasehold-agent:0.1.0',
  editors: [
    {
      name: 'code-server',
      image: 'ghcr.io/coder/code-server:4.114.0',
      path: '/usr/lib/code-server',
      // --port, because code-server lets a project's PORT variable overrule --bind-addr.
      // VSCODE_CLI, or it takes PATH from a login shell, where /etc/profile drops the image's additions.
      command: `VSCODE_CLI=1 ${CODE_SERVER} --auth none --host 127.0.0.1 --port "$LEASEHOLD_EDITOR_PORT" --disable-telemetry --disable-update-check --disable-workspace-trust --disable-getting-started-override "$PROJECT_SOURCE"`,
      healthPath: '/healthz',
      memory: '1Gi',
      dataDirectory: '.local/share/code-server',
      installExtension: `${CODE_SERVER} --install-extension "$1"`,
    },
    { name: 'ssh', memory: '1Gi' },
  ],
  sizes: [size('small', '250m', '1Gi', '4Gi'), size('medium', '1', '4Gi', '8Gi'), size('large', '4', '8Gi', '16Gi')],
}
